package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// AwaitWindow waits until a window's invariant is met or its time runs out, and records it.
func (r *run) AwaitWindow(ctx context.Context, w timeline.Window) error {
	met := r.awaitDeadline(ctx, &w)
	for !met && r.extend(ctx, &w) {
		met = r.awaitDeadline(ctx, &w)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.recorder.Record(timeline.Event{Window: &w})
	if check.MissIsHang(w) {
		r.hung = !met
	}
	if !met {
		r.Progress(fmt.Sprintf("%s: the bound of %s ran out", w.Invariant, (w.Bound + w.More).Round(time.Second)))
		r.dump()
		r.lookClosely(ctx)
	}
	return nil
}

// awaitDeadline reports whether the invariant was met by the deadline.
func (r *run) awaitDeadline(ctx context.Context, w *timeline.Window) bool {
	open, cancel := context.WithTimeout(ctx, w.Deadline()-r.recorder.Now())
	defer cancel()
	err := r.AwaitState(open, func(s *timeline.State) bool {
		if s.Now > w.Deadline() || !check.Over(s, *w) {
			return false
		}
		w.Closed = s.Now
		return true
	})
	if err == nil {
		return true
	}
	if check.JudgedAfterwards(*w) {
		r.SampleInventory(ctx) // It shows what went in the last moments.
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
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	r.recorder.Record(timeline.Event{Scene: r.Collect(ctx, r.Namespace)})
}
