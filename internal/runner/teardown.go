package runner

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// tearDown ends every scenario: the clusters must go, leave nothing, and let their namespace go.
func (r *run) tearDown(ctx context.Context) error {
	if err := r.endOperations(ctx); err != nil {
		return err
	}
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
	if err := letPass(ctx, r.Bound(e2econfig.WaitLate)); err != nil {
		return err
	}
	clean, err := r.awaitNoLeak(ctx, "")
	if err != nil {
		return err
	}
	if r.Keep || r.Holds(namespaceGone) {
		return nil
	}
	if err := r.deleteNamespace(ctx); err != nil {
		return err
	}
	if r.hung || !clean {
		return nil // A second search would only find the same.
	}
	_, err = r.awaitNoLeak(ctx, chaos.Namespace)
	return err
}

// deleteClusters lifts the faults, deletes the Clusters that no step has, and waits for all that was deleted to go.
func (r *run) deleteClusters(ctx context.Context) error {
	if err := r.liftFaults(ctx); err != nil {
		return err
	}
	undeleted := r.uids(chaos.Cluster, func(o *timeline.Tracked) bool {
		underWay := o.Deleted && o.Deleting
		return !o.Gone && !underWay
	})
	if len(undeleted) > 0 {
		if err := r.Delete(ctx, chaos.Cluster, r.Objects(chaos.Cluster), false); err != nil {
			return err
		}
	}
	w := r.teardownWindow()
	if r.alreadyJudged(w) {
		return nil
	}
	return r.AwaitWindow(ctx, w)
}

// alreadyJudged holds if earlier windows have seen all the objects of this one go.
func (r *run) alreadyJudged(w timeline.Window) bool {
	return r.stateIs(func(s *timeline.State) bool {
		for _, uid := range w.UIDs {
			if o := s.ByUID(uid); !o.Judged || !o.Gone {
				return false
			}
		}
		return true
	})
}

func (r *run) deleteNamespace(ctx context.Context) error {
	if err := r.Delete(ctx, chaos.Namespace, r.Objects(chaos.Namespace), false); err != nil {
		return err
	}
	w := r.teardownWindow()
	w.Of = chaos.Namespace
	return r.AwaitWindow(ctx, w)
}

func (r *run) teardownWindow() timeline.Window {
	return timeline.Read(r.recorder, func(s *timeline.State) timeline.Window {
		return check.Teardown(s, r.Bound(e2econfig.WaitDeleteCluster))
	})
}
