package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// MakeWayForManifest implements steps.Runner.
func (r *run) MakeWayForManifest(ctx context.Context) error {
	if !r.created {
		return nil
	}
	if err := r.AwaitMove(ctx); err != nil {
		return err
	}
	// An object that is still going would pass for one that is there.
	if w := r.teardownWindow(); !r.alreadyJudged(w) {
		if err := r.AwaitWindow(ctx, w); err != nil {
			return err
		}
	}
	if r.hung {
		return errors.New("what was deleted is still there")
	}
	if len(r.Objects(chaos.Cluster)) == 0 {
		if err := r.startOver(ctx); err != nil {
			return err
		}
	}
	return r.renderManifest()
}

// startOver looks for what the last clusters left, before their successors could hide it.
func (r *run) startOver(ctx context.Context) error {
	for _, in := range r.injections {
		if in.EditsTemplate {
			return fmt.Errorf("%s changed only the first clusters; lift it before they are created again", in.Name)
		}
	}
	r.operation.stop()
	if err := letPass(ctx, r.Bound(e2econfig.WaitLate)); err != nil {
		return err
	}
	if _, err := r.awaitNoLeak(ctx, ""); err != nil {
		return err
	}
	lostNamespace := r.Holds(namespaceGone)
	r.Act(timeline.Action{Verb: timeline.Restarted, Subject: string(chaos.Manifest)})
	for _, cluster := range r.ClusterNames {
		r.endpoints.forget(cluster)
	}
	if lostNamespace {
		return r.createNamespace(ctx)
	}
	return nil
}
