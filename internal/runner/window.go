package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// AwaitWindow implements steps.Runner.
func (r *run) AwaitWindow(ctx context.Context, w timeline.Window) error {
	met := r.awaitMet(ctx, &w)
	for !met && r.extend(ctx, &w) {
		met = r.awaitMet(ctx, &w)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.recorder.Record(timeline.Event{Window: &w})
	if check.MissIsHang(w) {
		r.hung = !met
	}
	if !met {
		bound := (w.Bound + w.More).Round(time.Second)
		r.Progress(fmt.Sprintf("%s: the bound of %s ran out", w.Invariant, bound))
		r.dump()
		r.collectDiagnostics(ctx)
	}
	// This window ends early when it fails, so its bound never runs out.
	if w.Invariant == chaos.Always && r.stateIs(func(s *timeline.State) bool { return s.Value.Refuted() }) {
		r.dumpWorkloads(ctx)
	}
	return nil
}

// awaitMet reports whether the invariant was met by the deadline.
func (r *run) awaitMet(ctx context.Context, w *timeline.Window) bool {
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
		return true
	}
	// Judged as the record will be: at the deadline, whatever has come since.
	atDeadline := r.recorder.SoFar().Replay(w.Deadline(), nil)
	return check.Satisfied(atDeadline, *w)
}

// extend gives the same cluster more time if the machine was starved, and reports whether it did.
func (r *run) extend(ctx context.Context, w *timeline.Window) bool {
	r.sampleLoad(ctx) // A stall that is still going on must be in the record before it is weighed.
	if ctx.Err() != nil {
		return false
	}
	why := check.Extend(r.recorder.SoFar(), w)
	if why == "" {
		return false
	}
	more := w.Bound.Round(time.Second)
	r.Progress(fmt.Sprintf("%s: the bound ran out while %s, so it gets %s more", w.Invariant, why, more))
	return true
}

// satisfied reports whether a window's invariant is met now.
func (r *run) satisfied(w timeline.Window) bool {
	return r.stateIs(func(s *timeline.State) bool { return check.Satisfied(s, w) })
}
