package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// CreateBystander makes a job's cluster, which scenarios must leave alone. It does not wait for it.
func (e *Env) CreateBystander(ctx context.Context, job Job) error {
	r, _, stop := e.begin(ctx, job)
	defer stop()
	err := r.prepare(ctx)
	if err == nil {
		err = r.createManifest(ctx)
	}
	return r.redactor.Error(err)
}

// awaitBystander waits until the bystander has been ready, or has been harmed.
func (r *run) awaitBystander(ctx context.Context) error {
	if r.bystanderErr != nil {
		return r.bystanderErr
	}
	waiting, cancel := r.Within(ctx, e2econfig.WaitCluster)
	defer cancel()
	err := r.awaitSetup(waiting, func(s *timeline.State) bool { return s.Rest(r.Bystander) != nil || bystanderDeleted(s) })
	if err != nil {
		r.bystanderErr = fmt.Errorf("the bystander cluster is not ready: %w", err)
	}
	return r.bystanderErr
}

func bystanderDeleted(s *timeline.State) bool { return len(s.BystanderLosses()) > 0 }

// awaitCalmBystander lets the bystander finish coming up, so that any later edit can be told for harm.
// One that never does is reported at the end.
func (r *run) awaitCalmBystander(ctx context.Context) {
	if r.Bystander == "" || r.holdingsKnown || r.awaitBystander(ctx) != nil {
		return
	}
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		rest := s.Rest(r.Bystander)
		return rest == nil || s.Now > rest.Calm(s.Grace)
	})
	if err != nil {
		return
	}
	r.holdingsKnown = true
	if earlier, ok := r.holdings.Load(r.Bystander); ok {
		r.recorder.Record(timeline.Event{Scan: earlier.(*timeline.Scan)})
		return
	}
	snapshot, err := r.sweepWithin(ctx)
	if err != nil {
		r.problem(ctx, err, false)
		return
	}
	r.noteBystandersHoldings(snapshot)
}

// noteBystandersHoldings records what the bystander has outside its namespace, where no watch sees it go.
// The next scenario starts from it, which saves that one a search.
func (r *run) noteBystandersHoldings(snapshot leakscan.Snapshot) {
	if !r.holdingsKnown {
		return
	}
	marks := r.marks(r.Bystander, r.Bystander).Exclusive(r.Baseline, snapshot)
	traces := slices.DeleteFunc(snapshot.Leftovers(marks, r.Bystander), func(t timeline.Leftover) bool { return t.Namespace == r.Bystander })
	holdings := &timeline.Scan{Leftovers: traces, Bystander: true}
	r.holdings.Store(r.Bystander, holdings)
	r.recorder.Record(timeline.Event{Scan: holdings})
}

// lookAtBystander records whether the bystander still works, and rests. One that never worked proves nothing.
func (r *run) lookAtBystander(ctx context.Context) error {
	if err := r.awaitBystander(ctx); err != nil {
		r.problem(ctx, err, false)
		return nil
	}
	if timeline.Read(r.recorder, bystanderDeleted) {
		return nil
	}
	// The kill of a manager can leave its conditions unsure for a while.
	if !timeline.Read(r.recorder, (*timeline.State).BystanderReady) {
		w := timeline.Window{Invariant: chaos.Recovers, Of: chaos.Cluster, Bystander: true, From: r.recorder.Now(), Bound: r.Bound(e2econfig.WaitRecovery)}
		if err := r.AwaitWindow(ctx, w); err != nil {
			return err
		}
	}
	if err := r.awaitSettled(ctx, true); err != nil {
		return err
	}
	for range 3 {
		if r.probe(ctx, r.Bystander, r.Bystander) {
			break
		}
	}
	r.SampleInventory(ctx)
	return context.Cause(ctx)
}

// DeleteBystander deletes a job's cluster in good order, and forces nothing.
func (e *Env) DeleteBystander(ctx context.Context, job Job) error {
	r, observing, stop := e.begin(ctx, job)
	defer stop()
	err := r.observe(ctx, observing)
	if err == nil {
		err = r.deleteClusters(ctx)
	}
	if err == nil && r.hung {
		err = errors.New("it did not go in time: " + strings.Join(r.held(), ", "))
	}
	return r.redactor.Error(err)
}
