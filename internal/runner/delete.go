package runner

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Delete implements steps.Runner.
func (r *run) Delete(ctx context.Context, role chaos.Role, foreground bool) error {
	objects := r.Objects(role)
	if len(objects) == 0 {
		return fmt.Errorf("there is no %s to delete", role)
	}
	var uids []string
	for _, o := range objects {
		uids = append(uids, string(o.GetUID()))
	}
	// Recorded first, so that every consequence comes after it.
	r.Act(timeline.Action{
		Verb:    timeline.Deleted,
		Subject: string(role),
		UIDs:    uids,
		Cascade: foreground || role == chaos.Namespace,
	})

	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	for _, o := range objects {
		if err := r.deleteObject(ctx, o, foreground); err != nil {
			return err
		}
	}
	// Until the watches show it, the next step would see the state from before.
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		stays := func(uid string) bool { return !s.ByUID(uid).Leaving() }
		return !slices.ContainsFunc(uids, stays)
	})
	if err != nil {
		return fmt.Errorf("waiting to see the deletion of the %s: %w", role, err)
	}
	return nil
}

func (r *run) deleteObject(ctx context.Context, o *unstructured.Unstructured, foreground bool) error {
	propagation := client.PropagationPolicy(metav1.DeletePropagationBackground)
	if foreground {
		propagation = client.PropagationPolicy(metav1.DeletePropagationForeground)
	}
	err := retryPastWebhooks(ctx, func() error { return r.Client.Delete(ctx, o, propagation) })
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
	}
	if !r.isWatched(o) {
		r.recordObject(o, true) // If it stays, the search for leftovers finds it.
	}
	return nil
}
