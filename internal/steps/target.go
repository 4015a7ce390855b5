package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kubevalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// validateTarget checks a target under a key, and the keys that say where it is.
func validateTarget(step chaos.Step, key string, target chaos.Role) error {
	if err := validatePlace(step); err != nil {
		return err
	}
	if _, err := labels.Parse(string(step.Selector)); err != nil {
		return yamlfile.At(fmt.Errorf("malformed selector: %w", err), "selector")
	}
	if step.In == chaos.Workload {
		return yamlfile.At(timeline.ValidateTargetForm(target), key)
	}
	if timeline.ParseTarget(target).Role == chaos.Manifest {
		return yamlfile.At(errors.New("the Manifest has objects of many kinds; name one of those"), key)
	}
	return yamlfile.At(timeline.ValidateTarget(target), key)
}

func validatePlace(step chaos.Step) error {
	if step.In != "" {
		if err := yamlfile.OneOf("cluster", step.In, chaos.Management, chaos.Workload); err != nil {
			return yamlfile.At(err, "in")
		}
	}
	if step.Namespace != "" && len(kubevalidation.IsDNS1123Label(step.Namespace)) > 0 {
		return yamlfile.At(fmt.Errorf("%q is not the name of a namespace", step.Namespace), "namespace")
	}
	return nil
}

// inOwnNamespace holds for a step that does not say that its target is anywhere else.
func inOwnNamespace(step chaos.Step) bool {
	return step.In != chaos.Workload && (step.Namespace == "" || step.Namespace == "${NAMESPACE}")
}

// readTraits are those of a step that looks at a target.
func readTraits(step chaos.Step, target chaos.Role) faults.Traits {
	switch {
	case step.In == chaos.Workload:
		return faults.Traits{NeedsWorkload: true}
	case inOwnNamespace(step):
		return faults.Traits{NeedsRoles: []chaos.Role{target}}
	}
	return faults.Traits{LeavesNamespace: true}
}

// writeTraits are those of a step that changes a target. Outside its namespace, other scenarios would feel that.
func writeTraits(step chaos.Step, target chaos.Role) faults.Traits {
	traits := readTraits(step, target)
	traits.RunsAlone = traits.LeavesNamespace
	return traits
}

// Targets returns those that a scenario names in the management cluster. The record must follow the tracked ones.
// Those that are only read or patched have no need of that.
func Targets(catalog faults.Catalog, s chaos.Scenario) (tracked, others []chaos.Role) {
	for _, step := range s.Steps {
		tracked = append(tracked, step.When.Role, step.Before.Role, step.Until.Role)
		params := catalog.Params(step)
		if catalog.Of(step).TakesAnyTarget() {
			tracked = append(tracked, chaos.Role(params[faults.TargetParam]))
		}
		if !check.HasExpression(step.Expect) {
			tracked = append(tracked, step.Of)
		}
		if step.In != chaos.Workload {
			others = append(others, step.Delete, step.Patch, step.Await, step.Of)
		}
	}
	return tracked, others
}

// Changes returns the targets in the management cluster that a step deletes, patches or applies.
func Changes(step chaos.Step) []chaos.Role {
	if step.In == chaos.Workload {
		return nil
	}
	targets := []chaos.Role{cmp.Or(step.Delete, step.Patch)}
	for _, o := range sketchApplied(step) {
		gvk := o.GroupVersionKind()
		targets = append(targets, chaos.Role(gvk.Kind+"."+gvk.Group+"/"+o.GetName()))
	}
	return targets
}

// matching returns what a step's target matches now. An action with nothing to act on has failed.
func matching(
	ctx context.Context, r Runner, step chaos.Step, target chaos.Role,
) (kube.Query, []*unstructured.Unstructured, error) {
	query, err := r.Find(ctx, step, target)
	if err != nil {
		return query, nil, err
	}
	objects, err := query.List(ctx)
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("nothing matches %s", describeTarget(step, target))
	}
	return query, objects, err
}

func describeTarget(step chaos.Step, target chaos.Role) string {
	text := string(target)
	if step.Selector != "" {
		text += " with " + string(step.Selector)
	}
	if step.Namespace != "" {
		text += " in " + step.Namespace
	}
	if step.In == chaos.Workload {
		text += " in the workload cluster"
	}
	return text
}

func uidsOf(objects []*unstructured.Unstructured) []string {
	var uids []string
	for _, o := range objects {
		uids = append(uids, string(o.GetUID()))
	}
	return uids
}

// actionOn is the record of a step that changes a target.
func actionOn(verb timeline.Verb, step chaos.Step, target chaos.Role) timeline.Action {
	return timeline.Action{Verb: verb, Subject: describeTarget(step, target), InWorkload: step.In == chaos.Workload}
}
