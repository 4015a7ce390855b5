package faults

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// HeldFinalizer is the finalizer that hold-finalizer adds.
const HeldFinalizer = "capsize-e2e.github.io/hold"

// holdFinalizer keeps objects from going, as a third party's finalizer would.
type holdFinalizer struct{ role chaos.Role }

func (f holdFinalizer) Inject(ctx context.Context, t chaos.Target) error {
	objects, err := present(t, f.role)
	if err != nil {
		return err
	}
	return editAll(ctx, t, objects, func(o *unstructured.Unstructured) error {
		controllerutil.AddFinalizer(o, HeldFinalizer)
		return nil
	})
}

func (f holdFinalizer) Verify(ctx context.Context, t chaos.Target) error {
	err := t.Await(ctx, func() bool {
		return slices.ContainsFunc(t.Objects(f.role), func(o *unstructured.Unstructured) bool {
			return o.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(o, HeldFinalizer)
		})
	})
	if err != nil {
		return fmt.Errorf("waiting for the finalizer to hold a deleted %s: %w", f.role, err)
	}
	return nil
}

func (f holdFinalizer) Undo(ctx context.Context, t chaos.Target) error {
	return editAll(ctx, t, t.Objects(f.role), func(o *unstructured.Unstructured) error {
		controllerutil.RemoveFinalizer(o, HeldFinalizer)
		return nil
	})
}

// pause stops the reconciling of a whole Cluster, or of the objects in one role.
type pause struct{ role chaos.Role }

func (f pause) Inject(ctx context.Context, t chaos.Target) error {
	objects, err := present(t, f.role)
	if err != nil {
		return err
	}
	return editAll(ctx, t, objects, f.set(true))
}

func (f pause) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, f.role, "report Paused", func(o *unstructured.Unstructured) bool {
		// The condition is optional in the contract. Without it the annotation is all there is to see.
		if c := meta.FindStatusCondition(kube.Conditions(o), "Paused"); c != nil {
			return c.Status == metav1.ConditionTrue
		}
		_, annotated := o.GetAnnotations()[kube.PausedAnnotation]
		return annotated || kube.Bool(o, "spec", "paused")
	})
}

func (f pause) Undo(ctx context.Context, t chaos.Target) error {
	return editAll(ctx, t, t.Objects(f.role), f.set(false))
}

func (f pause) set(paused bool) func(*unstructured.Unstructured) error {
	return func(o *unstructured.Unstructured) error {
		switch {
		case f.role == chaos.Cluster:
			return unstructured.SetNestedField(o.Object, paused, "spec", "paused")
		case paused:
			return unstructured.SetNestedField(o.Object, "", "metadata", "annotations", kube.PausedAnnotation)
		}
		unstructured.RemoveNestedField(o.Object, "metadata", "annotations", kube.PausedAnnotation)
		return nil
	}
}

// forceDelete removes objects past their finalizers, as an impatient operator would.
type forceDelete struct {
	role    chaos.Role
	victims []*unstructured.Unstructured
}

func (f *forceDelete) Inject(ctx context.Context, t chaos.Target) error {
	// Paused first, so that the controller cannot win the race and clean up in good order.
	paused := pause{role: f.role}
	if err := paused.Inject(ctx, t); err != nil {
		return err
	}
	if err := paused.Verify(ctx, t); err != nil {
		return err
	}
	f.victims = t.Objects(f.role)
	for _, o := range f.victims {
		if err := t.Management().Delete(ctx, o); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
		}
	}
	return editAll(ctx, t, f.victims, kube.StripFinalizers)
}

func (f *forceDelete) Verify(ctx context.Context, t chaos.Target) error {
	return t.Await(ctx, func() bool {
		return !slices.ContainsFunc(t.Objects(f.role), func(o *unstructured.Unstructured) bool {
			return slices.ContainsFunc(f.victims, func(v *unstructured.Unstructured) bool { return v.GetUID() == o.GetUID() })
		})
	})
}

// Undo is for an Inject that got no further than the pause.
func (f *forceDelete) Undo(ctx context.Context, t chaos.Target) error {
	paused := slices.DeleteFunc(t.Objects(f.role), func(o *unstructured.Unstructured) bool {
		return !kube.Has(o, "metadata", "annotations", kube.PausedAnnotation)
	})
	return editAll(ctx, t, paused, pause{role: f.role}.set(false))
}
