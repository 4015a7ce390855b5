package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func (r *run) expect(ctx context.Context, step chaos.Step) error {
	if err := r.collectProofs(ctx); err != nil {
		return err
	}
	w := timeline.Window{Invariant: step.Expect, Of: step.Of, Mentions: step.Mentions, Counts: step.Counts, From: r.since, Bound: r.bound(step.Within)}
	if w.Invariant == chaos.Recovers && w.Of == chaos.Endpoint && r.Provider.Policy.Endpoint == policy.Report &&
		slices.ContainsFunc(r.injections, func(in *injection) bool { return in.Name == faults.DestroyEndpoint }) {
		w.Invariant = chaos.Visible
	}
	switch {
	case w.Invariant == chaos.Terminates && w.Of != "":
		// What a controller deleted is timed from when it did.
		if w.UIDs = r.uids(w.Of, (*timeline.Tracked).Leaving); len(w.UIDs) == 0 {
			return fmt.Errorf("no %s is being deleted", w.Of)
		}
		w.From = max(w.From, timeline.Read(r.recorder, func(s *timeline.State) time.Duration { return s.ByUID(w.UIDs[0]).LeavingSince }))
		w.Bound += r.backoff
	case w.Invariant == chaos.Terminates:
		w = r.teardownWindow(step.Within)
	case w.Invariant == chaos.NoCollateral:
		w.UIDs = slices.Clone(r.deleted)
	case w.Invariant == chaos.Visible && step.When != chaos.Trigger{}, w.Invariant == chaos.SameState:
		w.From = r.recorder.Now()
	}
	return r.keepWindow(ctx, w)
}

func (r *run) teardownWindow(key string) timeline.Window {
	return timeline.Window{Invariant: chaos.Terminates, UIDs: slices.Clone(r.deleted), From: r.since, Bound: r.bound(key) + r.backoff}
}

// keepWindow waits until a window's invariant is met or its bound runs out, and records it.
func (r *run) keepWindow(ctx context.Context, w timeline.Window) error {
	open, cancel := context.WithTimeout(ctx, w.Deadline()-r.recorder.Now())
	defer cancel()
	// A condition must last, and nothing must go, for the whole window: those never close early.
	early := w.Invariant == chaos.Terminates || w.Invariant == chaos.Recovers || w.Invariant == chaos.SameState
	missed := r.awaitState(open, func(s *timeline.State) bool { return early && check.Satisfied(s, w) }) != nil
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.recorder.Record(timeline.Event{Window: &w})
	if w.Invariant == chaos.Terminates {
		r.judged = append(r.judged, w.UIDs...)
	}
	if r.hung = missed && w.Invariant == chaos.Terminates; missed && early {
		r.sampleLoad(ctx) // A stall that is still going on must be in the record before it is judged.
		r.Progress(fmt.Sprintf("%s: the bound of %s ran out", w.Invariant, w.Bound.Round(time.Second)))
		r.dump()
	}
	// A visible window always runs to its end.
	if missed && early || w.Invariant == chaos.Visible && !timeline.Read(r.recorder, func(s *timeline.State) bool { return check.Satisfied(s, w) }) {
		r.lookClosely(ctx)
	}
	return nil
}

// lookClosely records what a diagnosis needs. The verdict is fixed by then.
func (r *run) lookClosely(ctx context.Context) {
	ctx, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	r.recorder.Record(timeline.Event{Scene: r.Take(ctx, r.Namespace)})
}

// tearDown ends every scenario: the clusters must go, leave nothing, and let their namespace go.
func (r *run) tearDown(ctx context.Context) error {
	if !r.hung {
		if err := r.deleteClusters(ctx); err != nil {
			return err
		}
	}
	if r.hung {
		r.sampleInventory(ctx)
		return nil
	}
	if err := r.awaitNoLeak(ctx); err != nil || r.Keep || r.Holds(chaos.Trigger{Role: chaos.Namespace, State: chaos.Gone}) {
		return err
	}
	if err := r.delete(ctx, chaos.Namespace, false); err != nil {
		return err
	}
	w := r.teardownWindow(plan.WaitDeleteCluster)
	w.Of = chaos.Namespace
	return r.keepWindow(ctx, w)
}

func (r *run) deleteClusters(ctx context.Context) error {
	if slices.ContainsFunc(r.injections, func(in *injection) bool { return !in.Fixture }) {
		if err := r.liftAll(ctx, false); err != nil {
			return err
		}
		r.restartBound()
	}
	if len(r.uids(chaos.Cluster, func(o *timeline.Tracked) bool { return !o.Gone && !slices.Contains(r.deleted, o.UID) })) > 0 {
		if err := r.delete(ctx, chaos.Cluster, false); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(r.deleted, func(uid string) bool { return !slices.Contains(r.judged, uid) }) {
		return nil
	}
	return r.keepWindow(ctx, r.teardownWindow(plan.WaitDeleteCluster))
}

// awaitNoLeak gives the garbage collector and the cloud time to catch up. Only a search can
// find what is left in places that nobody watches, so it is repeated.
func (r *run) awaitNoLeak(ctx context.Context) error {
	w := timeline.Window{Invariant: chaos.NoLeak, From: r.recorder.Now(), Bound: r.bound(plan.WaitNoLeak)}
	for pause := time.Second / 2; ; pause *= 2 {
		select {
		case <-time.After(min(pause, w.Deadline()-r.recorder.Now())):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		traces, err := r.traces(ctx)
		if err != nil {
			return err
		}
		r.recorder.Record(timeline.Event{Sweep: &timeline.Sweep{Traces: traces}})
		r.sampleInventory(ctx)
		if timeline.Read(r.recorder, func(s *timeline.State) bool { return check.Satisfied(s, w) }) || r.recorder.Now() >= w.Deadline() {
			r.recorder.Record(timeline.Event{Window: &w})
			return nil
		}
	}
}

func (r *run) traces(ctx context.Context) ([]timeline.Trace, error) {
	ctx, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	snapshot, err := r.Sweep(ctx)
	if err != nil {
		return nil, fmt.Errorf("searching for leftovers: %w", err)
	}
	if r.adopted {
		snapshot = snapshot.WithoutOtherClusters(r.Token)
	}
	return snapshot.Traces(r.Token, r.Namespace), nil
}
