package runner

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func (r *run) Delete(ctx context.Context, role chaos.Role, foreground bool) error {
	objects := r.Objects(role)
	if len(objects) == 0 {
		return fmt.Errorf("there is no %s to delete", role)
	}
	propagation := metav1.DeletePropagationBackground
	if foreground {
		propagation = metav1.DeletePropagationForeground
	}
	// Recorded first, so that every consequence comes after it.
	action := timeline.Action{Verb: timeline.Deleted, Subject: string(role), Cascade: foreground || role == chaos.Namespace}
	for _, o := range objects {
		action.UIDs = append(action.UIDs, string(o.GetUID()))
	}
	r.Act(action)
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	for _, o := range objects {
		err := pastWebhooks(ctx, func() error { return r.Client.Delete(ctx, o, client.PropagationPolicy(propagation)) })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
		}
		if !r.isWatched(o) {
			r.saw(o, true) // If it stays, the search for leftovers finds it.
		}
	}
	// Until the watches show it, the next step would see the state from before.
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		return !slices.ContainsFunc(action.UIDs, func(uid string) bool { return !s.ByUID(uid).Leaving() })
	})
	if err != nil {
		return fmt.Errorf("waiting to see the deletion of the %s: %w", role, err)
	}
	return nil
}
