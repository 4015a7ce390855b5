package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// forceOut strips the finalizers that keep a deleted namespace from going.
func (r *run) forceOut(ctx context.Context) (notes []string) {
	ctx, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	var stripped []string
	// Objects start to go one after another, and a controller can put a finalizer back.
	err := kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		for _, o := range r.held() {
			if o.GetDeletionTimestamp() == nil {
				continue
			}
			if err := kube.Edit(ctx, r.Management(), o, kube.StripFinalizers); err != nil {
				return err
			}
			if name := o.GetKind() + " " + o.GetName(); !slices.Contains(stripped, name) {
				stripped = append(stripped, name)
			}
		}
		if held := r.describeHeld(); held != "" {
			return errors.New("still there: " + held)
		}
		return nil
	})
	if len(stripped) > 0 {
		notes = append(notes, "forced: stripped the finalizers of "+strings.Join(stripped, ", "))
	}
	if err != nil {
		notes = append(notes, "forced clean-up failed: "+err.Error())
	}
	return notes
}

// purge removes the resources that forceOut strands, if the provider has a way to.
func (r *run) purge(ctx context.Context) (notes []string) {
	if r.Provider.Purge == nil {
		return nil
	}
	removed, err := r.Provider.Purge(ctx, r.ClusterNames...)
	if len(removed) > 0 {
		notes = append(notes, "forced: removed "+strings.Join(removed, ", "))
	}
	if err != nil {
		notes = append(notes, "forced clean-up failed: "+err.Error())
	}
	return notes
}

// held returns the objects in the scenario's namespace that have finalizers.
func (r *run) held() []*unstructured.Unstructured {
	var held []*unstructured.Unstructured
	for _, o := range r.present() {
		if len(o.GetFinalizers()) > 0 && r.isWatched(o) {
			held = append(held, o)
		}
	}
	return held
}

func (r *run) describeHeld() string {
	var names []string
	for _, o := range r.held() {
		names = append(names, kube.Name(o))
	}
	return strings.Join(names, ", ")
}
