package faults

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// pause stops the reconciling of a whole Cluster, or of the objects in one role.
func pause() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name: "pause",
			Params: targets(
				chaos.Cluster, chaos.InfraMachine, chaos.InfraCluster, chaos.MachineSet, chaos.MachineDeployment),
			New: func(params map[string]string) chaos.Fault { return paused{role: targetRole(params)} },
		},
		OtherValues: anyTarget(),
		Effect:      timeline.Pauses,
	}
}

type paused struct{ role chaos.Role }

func (f paused) Inject(ctx context.Context, t chaos.Target) error {
	objects, err := present(t, f.role)
	if err != nil {
		return err
	}
	return editAll(ctx, t, objects, f.pause)
}

func (f paused) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, f.role, "report Paused", func(o *unstructured.Unstructured) bool {
		if condition := meta.FindStatusCondition(kube.Conditions(o), "Paused"); condition != nil {
			return condition.Status == metav1.ConditionTrue
		}
		// The condition is optional in the contract. Without it the request is all there is to see.
		return hasPausedAnnotation(o) || kube.Bool(o, "spec", "paused")
	})
}

func (f paused) Undo(ctx context.Context, t chaos.Target) error {
	return editAll(ctx, t, t.Objects(f.role), f.resume)
}

func (f paused) pause(o *unstructured.Unstructured) error {
	if f.role == chaos.Cluster {
		return unstructured.SetNestedField(o.Object, true, "spec", "paused")
	}
	return unstructured.SetNestedField(o.Object, "", "metadata", "annotations", kube.PausedAnnotation)
}

func (f paused) resume(o *unstructured.Unstructured) error {
	if f.role == chaos.Cluster {
		return unstructured.SetNestedField(o.Object, false, "spec", "paused")
	}
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", kube.PausedAnnotation)
	return nil
}

func hasPausedAnnotation(o *unstructured.Unstructured) bool {
	_, annotated := o.GetAnnotations()[kube.PausedAnnotation]
	return annotated
}
