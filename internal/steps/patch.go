package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// patchAction changes its target.
func patchAction() action {
	return action{
		key:      "patch",
		value:    func(step chaos.Step) string { return string(step.Patch) },
		options:  []string{"merge", "json", "selector", "in", "namespace"},
		disturbs: true,
		validate: validatePatch,
		traits:   func(_ faults.Catalog, step chaos.Step) faults.Traits { return writeTraits(step, step.Patch) },
		run:      runPatch,
	}
}

func validatePatch(_ *validation, step chaos.Step) error {
	if (len(step.Merge) > 0) == (len(step.JSON) > 0) {
		return errors.New("patch needs either merge or json")
	}
	for i, operation := range step.JSON {
		if err := validateOperation(operation); err != nil {
			return yamlfile.At(err, "json", strconv.Itoa(i))
		}
	}
	if _, err := patchOf(step); err != nil {
		return err
	}
	return validateTarget(step, "patch", step.Patch)
}

func validateOperation(operation chaos.PatchOperation) error {
	if err := yamlfile.OneOf("op", operation.Op, "add", "remove", "replace", "move", "copy", "test"); err != nil {
		return yamlfile.At(err, "op")
	}
	if !strings.HasPrefix(operation.Path, "/") {
		return yamlfile.At(fmt.Errorf(`the path %q must be one such as "/spec/replicas"`, operation.Path), "path")
	}
	return nil
}

func runPatch(ctx context.Context, r Runner, step chaos.Step) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	p, err := patchOf(step)
	if err != nil {
		return err
	}
	query, objects, err := matching(ctx, r, step, step.Patch)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(objects, p.changes) {
		return fmt.Errorf("the patch changes nothing in %s", describeTarget(step, step.Patch))
	}
	r.Act(actionOn(timeline.Patched, step, step.Patch))
	for _, o := range objects {
		patched, err := p.send(ctx, query, o)
		if err != nil {
			return fmt.Errorf("patching %s: %w", kube.Name(o), err)
		}
		if err := awaitGeneration(ctx, r, patched); err != nil {
			return err
		}
	}
	return nil
}

// awaitGeneration waits until the record has an object's new spec, if it follows that object.
// Until then, the next step would see the cluster as it was.
func awaitGeneration(ctx context.Context, r Runner, written *unstructured.Unstructured) error {
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		o := s.ByUID(string(written.GetUID()))
		return o == nil || o.Gone || s.SourceEmptied || o.Generation >= written.GetGeneration()
	})
	if err != nil {
		return fmt.Errorf("waiting to see the change to %s: %w", kube.Name(written), err)
	}
	return nil
}
