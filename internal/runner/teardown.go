package runner

import (
	"context"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// tearDown ends every scenario: the clusters must go, leave nothing, and let their namespace go.
func (r *run) tearDown(ctx context.Context) error {
	if !r.hung {
		if err := r.checkLiveCluster(ctx); err != nil {
			return err
		}
		if err := r.deleteClusters(ctx); err != nil {
			return err
		}
	}
	if r.hung {
		r.SampleInventory(ctx)
		return nil
	}
	// What a controller makes late must be seen before the namespace takes it along.
	if err := pause(ctx, r.Bound(e2econfig.WaitLate)); err != nil {
		return err
	}
	clean, err := r.awaitNoLeak(ctx, "")
	if err != nil || r.Keep || r.Holds(chaos.Trigger{Role: chaos.Namespace, State: chaos.Gone}) {
		return err
	}
	if err := r.Delete(ctx, chaos.Namespace, false); err != nil {
		return err
	}
	w := r.teardownWindow()
	w.Of = chaos.Namespace
	if err := r.AwaitWindow(ctx, w); err != nil || r.hung || !clean {
		return err
	}
	_, err = r.awaitNoLeak(ctx, chaos.Namespace)
	return err
}

func (r *run) teardownWindow() timeline.Window {
	return timeline.Read(r.recorder, func(s *timeline.State) timeline.Window {
		return check.Teardown(s, r.Bound(e2econfig.WaitDeleteCluster))
	})
}

func (r *run) deleteClusters(ctx context.Context) error {
	if err := r.liftAll(ctx, false); err != nil {
		return err
	}
	undeleted := r.uids(chaos.Cluster, func(o *timeline.Tracked) bool { return !o.Gone && (!o.Deleted || !o.Deleting) })
	if len(undeleted) > 0 {
		if err := r.Delete(ctx, chaos.Cluster, false); err != nil {
			return err
		}
	}
	w := r.teardownWindow()
	pending := timeline.Read(r.recorder, func(s *timeline.State) bool {
		return slices.ContainsFunc(w.UIDs, func(uid string) bool { return !s.ByUID(uid).Judged || !s.ByUID(uid).Gone })
	})
	if !pending {
		return nil
	}
	return r.AwaitWindow(ctx, w)
}
