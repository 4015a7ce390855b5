package faults

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// forceDelete removes objects past their finalizers, as an impatient operator would.
func forceDelete() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "force-delete",
			Params: targets(chaos.MachineSet, chaos.MachineDeployment),
			New:    func(params map[string]string) chaos.Fault { return &forcedDelete{role: targetRole(params)} },
		},
		OtherValues: anyTarget(),
		Traits:      Traits{MayStrand: true},
		Effect:      timeline.StripsFinalizers,
	}
}

type forcedDelete struct {
	role    chaos.Role
	deleted []types.UID
}

func (f *forcedDelete) Inject(ctx context.Context, t chaos.Target) error {
	// Paused first, so that the controller cannot win the race and clean up in good order.
	pausing := paused{role: f.role}
	if err := pausing.Inject(ctx, t); err != nil {
		return err
	}
	if err := pausing.Verify(ctx, t); err != nil {
		return err
	}
	objects := t.Objects(f.role)
	for _, o := range objects {
		f.deleted = append(f.deleted, o.GetUID())
		if err := t.Management().Delete(ctx, o); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
		}
	}
	return editAll(ctx, t, objects, kube.StripFinalizers)
}

func (f *forcedDelete) Verify(ctx context.Context, t chaos.Target) error {
	wasDeleted := func(o *unstructured.Unstructured) bool { return slices.Contains(f.deleted, o.GetUID()) }
	return t.Await(ctx, func() bool { return !slices.ContainsFunc(t.Objects(f.role), wasDeleted) })
}

// Undo is for an Inject that got no further than the pause.
func (f *forcedDelete) Undo(ctx context.Context, t chaos.Target) error {
	var stillPaused []*unstructured.Unstructured
	for _, o := range t.Objects(f.role) {
		if hasPausedAnnotation(o) {
			stillPaused = append(stillPaused, o)
		}
	}
	return editAll(ctx, t, stillPaused, paused{role: f.role}.resume)
}
