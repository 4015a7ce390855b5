package faults

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// holdFinalizer keeps objects from going, as a third party's finalizer would.
func holdFinalizer() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "hold-finalizer",
			Params: targets(chaos.InfraCluster, chaos.InfraMachine, chaos.ControlPlane, chaos.Machine),
			Armed:  true,
			New:    func(params map[string]string) chaos.Fault { return heldFinalizer{role: targetRole(params)} },
		},
		OtherValues: anyTarget(),
	}
}

type heldFinalizer struct{ role chaos.Role }

func (f heldFinalizer) Inject(ctx context.Context, t chaos.Target) error {
	objects, err := present(t, f.role)
	if err != nil {
		return err
	}
	return editAll(ctx, t, objects, func(o *unstructured.Unstructured) error {
		controllerutil.AddFinalizer(o, kube.HeldFinalizer)
		return nil
	})
}

func (f heldFinalizer) Verify(ctx context.Context, t chaos.Target) error {
	isHeld := func(o *unstructured.Unstructured) bool {
		return o.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(o, kube.HeldFinalizer)
	}
	err := t.Await(ctx, func() bool { return slices.ContainsFunc(t.Objects(f.role), isHeld) })
	if err != nil {
		return fmt.Errorf("waiting for the finalizer to hold a deleted %s: %w", f.role, err)
	}
	return nil
}

func (f heldFinalizer) Undo(ctx context.Context, t chaos.Target) error {
	return editAll(ctx, t, t.Objects(f.role), func(o *unstructured.Unstructured) error {
		controllerutil.RemoveFinalizer(o, kube.HeldFinalizer)
		return nil
	})
}
