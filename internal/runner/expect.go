package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func (r *run) expect(ctx context.Context, step chaos.Step) error {
	proofErr := r.collectProofs(ctx)
	if proofErr != nil {
		// One fault may have wedged the cluster before the next one's turn came. Whether a fault
		// was met or not, the cluster should be well. Anything else is expected only of a fault that was.
		wellAnyway := step.Expect == chaos.Recovers && (step.Of == chaos.Cluster || step.Of == chaos.Endpoint)
		if !wellAnyway || !errors.Is(proofErr, errUnreached) {
			return proofErr
		}
		r.act(timeline.Action{Verb: timeline.Waited, Subject: scenarios.WaitFault})
	}
	if step.Expect != chaos.Terminates {
		r.sampleInventory(ctx)
	}
	var err error
	w := timeline.Read(r.recorder, func(s *timeline.State) (w timeline.Window) {
		w, err = check.Open(s, step, r.bound(step.Within), r.recorder.Now())
		return w
	})
	if err != nil {
		return err
	}
	return errors.Join(r.keepWindow(ctx, w), proofErr)
}

// keepWindow waits until a window's invariant is met or its time runs out, and records it.
func (r *run) keepWindow(ctx context.Context, w timeline.Window) error {
	met := r.awaitWindow(ctx, &w)
	for !met && r.extend(ctx, &w) {
		met = r.awaitWindow(ctx, &w)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.recorder.Record(timeline.Event{Window: &w})
	if w.Invariant == chaos.Terminates {
		r.hung = !met
	}
	if !met {
		r.Progress(fmt.Sprintf("%s: the bound of %s ran out", w.Invariant, (w.Bound + w.More).Round(time.Second)))
		r.dump()
		r.lookClosely(ctx)
	}
	return nil
}

// awaitWindow reports whether the invariant was met by the deadline.
func (r *run) awaitWindow(ctx context.Context, w *timeline.Window) bool {
	open, cancel := context.WithTimeout(ctx, w.Deadline()-r.recorder.Now())
	defer cancel()
	err := r.awaitState(open, func(s *timeline.State) bool {
		if s.Now > w.Deadline() || !check.Over(s, *w) {
			return false
		}
		w.Closed = s.Now
		return true
	})
	if err == nil {
		return true
	}
	if w.Invariant == chaos.NoCollateral {
		r.sampleInventory(ctx) // It shows what went in the last moments.
		w.Closed = r.recorder.Now()
		return true // The judge alone looks back over it.
	}
	// Judged as the record will be: at the deadline, whatever has come since.
	return check.Satisfied(r.recorder.SoFar().Replay(w.Deadline(), nil), *w)
}

// extend gives the same cluster more time if the machine was starved, and reports whether it did.
func (r *run) extend(ctx context.Context, w *timeline.Window) bool {
	r.sampleLoad(ctx) // A stall that is still going on must be in the record before it is weighed.
	if ctx.Err() != nil {
		return false
	}
	why := check.Extend(r.recorder.SoFar(), w)
	if why != "" {
		r.Progress(fmt.Sprintf("%s: the bound ran out while %s, so it gets %s more", w.Invariant, why, w.Bound.Round(time.Second)))
	}
	return why != ""
}

// lookClosely records what a diagnosis needs. The verdict is fixed by then.
func (r *run) lookClosely(ctx context.Context) {
	ctx, cancel := r.within(ctx, scenarios.WaitFault)
	defer cancel()
	r.recorder.Record(timeline.Event{Scene: r.Collect(ctx, r.Namespace)})
}
