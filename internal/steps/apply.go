package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// applyAction creates objects, or merges them into those of their names.
func applyAction() action {
	return action{
		key:      "apply",
		value:    describeApplied,
		options:  []string{"in", "namespace"},
		disturbs: true,
		validate: validateApply,
		traits:   applyTraits,
		run:      runApply,
	}
}

// describeApplied gives only the kinds, since the text may hold a Secret.
func describeApplied(step chaos.Step) string {
	if step.Apply == "" {
		return ""
	}
	var kinds []string
	for _, o := range sketchApplied(step) {
		kinds = append(kinds, o.GetKind())
	}
	return cmp.Or(strings.Join(kinds, ", "), "objects")
}

// sketchApplied returns nothing for a step that is not valid.
func sketchApplied(step chaos.Step) []*unstructured.Unstructured {
	text, _ := sketch(strings.ReplaceAll(step.Apply, "${NAMESPACE}", ownNamespace))
	objects, _ := kube.Parse([]byte(text))
	return objects
}

// ownNamespace stands for the scenario's, which has no name yet.
const ownNamespace = "capsize-own"

func validateApply(_ *validation, step chaos.Step) error {
	objects, err := kube.Parse([]byte(step.Apply))
	if err != nil {
		return yamlfile.At(err, "apply")
	}
	if len(objects) == 0 {
		return yamlfile.At(errors.New("there is no object to apply"), "apply")
	}
	for _, o := range objects {
		if !kube.Has(o, "metadata", "name") || o.GetAPIVersion() == "" {
			return yamlfile.At(fmt.Errorf("the %s needs an apiVersion and a name", o.GetKind()), "apply")
		}
	}
	return validatePlace(step)
}

func applyTraits(_ faults.Catalog, step chaos.Step) faults.Traits {
	traits := writeTraits(step, "")
	for _, o := range sketchApplied(step) {
		namespace, named, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "namespace")
		if step.In != chaos.Workload && named && namespace != ownNamespace {
			traits.LeavesNamespace = true
			traits.RunsAlone = true
		}
	}
	return traits
}

func runApply(ctx context.Context, r Runner, step chaos.Step) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	objects, err := kube.Parse([]byte(step.Apply))
	if err != nil {
		return err
	}
	r.HideSecrets(objects)
	r.Act(actionOn(timeline.Applied, step, chaos.Role(describeApplied(step))))
	for _, o := range objects {
		if err := applyObject(ctx, r, step, o); err != nil {
			return fmt.Errorf("applying %s: %w", kube.Name(o), err)
		}
	}
	return nil
}

func applyObject(ctx context.Context, r Runner, step chaos.Step, o *unstructured.Unstructured) error {
	step.Namespace = cmp.Or(o.GetNamespace(), step.Namespace)
	gvk := o.GroupVersionKind()
	query, err := r.Find(ctx, step, chaos.Role(gvk.Kind+"."+gvk.Group))
	if err != nil {
		return err
	}
	query.Kind.Resource.Version = gvk.Version
	o.SetNamespace("")
	if query.Kind.Namespaced {
		o.SetNamespace(cmp.Or(query.Namespace, metav1.NamespaceDefault))
	}
	existing, err := query.In(o.GetNamespace()).Get(ctx, o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return createApplied(ctx, r, step, query, o)
	}
	if err != nil {
		return err
	}
	data, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	merged, err := patch{kind: types.MergePatchType, data: data}.send(ctx, query, existing)
	if err != nil {
		return err
	}
	return awaitGeneration(ctx, r, merged)
}

func createApplied(
	ctx context.Context, r Runner, step chaos.Step, query kube.Query, o *unstructured.Unstructured,
) error {
	if step.In != chaos.Workload {
		return r.Add(ctx, o)
	}
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	_, err := query.In(o.GetNamespace()).Create(ctx, o, options)
	return err
}
