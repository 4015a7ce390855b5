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
func (r *run) Delete(
	ctx context.Context, role chaos.Role, objects []*unstructured.Unstructured, foreground bool,
) error {
	if len(objects) == 0 {
		return fmt.Errorf("there is no %s to delete", role)
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	var uids []string
	for _, o := range objects {
		uids = append(uids, string(o.GetUID()))
		if !r.isWatched(o) {
			r.recordObject(o, false)
		}
	}
	// They may have been listed before a watch had delivered them.
	if err := r.AwaitRecorded(ctx, uids); err != nil {
		return fmt.Errorf("waiting to see the %s: %w", role, err)
	}
	// Recorded first, so that every consequence comes after it.
	r.Act(timeline.Action{
		Verb:    timeline.Deleted,
		Subject: string(role),
		UIDs:    uids,
		Cascade: foreground || role == chaos.Namespace,
	})

	for _, o := range objects {
		if err := r.deleteObject(ctx, o, foreground); err != nil {
			return err
		}
	}
	// Until the watches show it, the next step would see the state from before.
	err := r.awaitEach(ctx, uids, func(o *timeline.Tracked) bool { return o == nil || o.Leaving() })
	if err != nil {
		return fmt.Errorf("waiting to see the deletion of the %s: %w", role, err)
	}
	return nil
}

// AwaitRecorded implements steps.Runner.
func (r *run) AwaitRecorded(ctx context.Context, uids []string) error {
	return r.awaitEach(ctx, uids, func(o *timeline.Tracked) bool { return o != nil })
}

// awaitEach waits until some objects all pass a test. It is given nil for one that the state does not have.
func (r *run) awaitEach(ctx context.Context, uids []string, test func(*timeline.Tracked) bool) error {
	return r.AwaitState(ctx, func(s *timeline.State) bool {
		return !slices.ContainsFunc(uids, func(uid string) bool { return !test(s.ByUID(uid)) })
	})
}

func (r *run) deleteObject(ctx context.Context, o *unstructured.Unstructured, foreground bool) error {
	propagation := client.PropagationPolicy(metav1.DeletePropagationBackground)
	if foreground {
		propagation = client.PropagationPolicy(metav1.DeletePropagationForeground)
	}
	err := kube.RetryPastWebhooks(ctx, func() error { return r.Management().Delete(ctx, o, propagation) })
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
	}
	if !r.isWatched(o) {
		r.recordObject(o, true) // If it stays, the search for leftovers finds it.
	}
	return nil
}
