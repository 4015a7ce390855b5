package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// BystanderPrefix starts the name of every bystander: an unrelated cluster, which scenarios must leave alone.
const BystanderPrefix = "bystander-"

// bystanderProbes is how often the bystander's endpoint is tried before it counts as down.
const bystanderProbes = 3

// CreateBystander makes a job's cluster. It does not wait for it.
func (e *Env) CreateBystander(ctx context.Context, job Job) error {
	r, _, stop := e.begin(ctx, job)
	defer stop()
	if err := r.prepare(ctx); err != nil {
		return r.redactor.Error(err)
	}
	return r.redactor.Error(r.createObjects(ctx))
}

// DeleteBystander deletes a job's cluster in good order, and forces nothing.
func (e *Env) DeleteBystander(ctx context.Context, job Job) error {
	r, observing, stop := e.begin(ctx, job)
	defer stop()
	if err := r.observe(ctx, observing); err != nil {
		return r.redactor.Error(err)
	}
	if err := r.deleteClusters(ctx); err != nil {
		return r.redactor.Error(err)
	}
	if r.hung {
		return r.redactor.Error(errors.New("it did not go in time: " + r.describeHeld()))
	}
	if r.Journal != nil {
		r.claimed = r.Journal.Entries().Claimed
	}
	if len(r.claimed) > 0 && r.mayHaveStranded(ctx) {
		return nil // Its clean-up says so.
	}
	return r.redactor.Error(r.releaseClaims(ctx))
}

// awaitBystander waits until the bystander has been ready, or has been harmed.
func (r *run) awaitBystander(ctx context.Context) error {
	if r.Bystander == "" || r.bystanderErr != nil {
		return r.bystanderErr
	}
	waiting, cancel := r.withinSetup(ctx)
	defer cancel()
	err := r.awaitSetup(waiting, func(s *timeline.State) bool {
		return s.Rest(r.Bystander) != nil || bystanderDeleted(s)
	})
	if err != nil {
		stall := r.describeStall(ctx, r.Bystander, r.Bystander)
		r.bystanderErr = fmt.Errorf("the bystander cluster is not ready: %w%s", err, stall)
	}
	return r.bystanderErr
}

func bystanderDeleted(s *timeline.State) bool { return len(s.BystanderLosses()) > 0 }

// awaitCalmBystander lets the bystander finish coming up, so that any later edit can be told for harm.
func (r *run) awaitCalmBystander(ctx context.Context) {
	if r.Bystander == "" || r.bystanderScanned {
		return
	}
	if err := r.awaitBystander(ctx); err != nil {
		return // checkBystander reports it.
	}
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		rest := s.Rest(r.Bystander)
		return rest == nil || s.Now > rest.Calm(s.Grace)
	})
	if err != nil {
		return // ctx has ended.
	}
	r.bystanderScanned = true
	if err := r.recordFirstBystanderScan(ctx); err != nil {
		r.recordProblem(ctx, err)
	}
}

// recordFirstBystanderScan takes another scenario's scan if there is one. Scenarios that start together get here
// together, and the first scan is the costliest in memory, so they take turns and only one makes it.
func (r *run) recordFirstBystanderScan(ctx context.Context) error {
	waiting, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	if err := r.bystanderTurn.Acquire(waiting, 1); err != nil {
		return fmt.Errorf("waiting for another scenario's search: %w", context.Cause(waiting))
	}
	defer r.bystanderTurn.Release(1)

	if earlier, ok := r.bystanderScans.load(r.Bystander); ok {
		r.recorder.Record(timeline.Event{Scan: earlier})
		return nil
	}
	snapshot, err := r.snapshot(ctx, r.Env)
	if err != nil {
		return err
	}
	r.recordBystanderScan(snapshot)
	return nil
}

// recordBystanderScan records what the bystander has outside its namespace, where no watch sees it go.
// The next scenario starts from it, which saves that one a scan.
func (r *run) recordBystanderScan(snapshot leakscan.Snapshot) {
	// The baseline may be younger than the bystander, so the first scan looks at every object.
	if earlier, ok := r.bystanderScans.load(r.Bystander); ok {
		var held []string
		for _, o := range earlier.Leftovers {
			held = append(held, o.UID)
		}
		snapshot = snapshot.WrittenSince(r.baseline.versions, held...)
	}
	marks := r.marks(r.Bystander, r.Bystander).Exclusive(r.baseline.words, snapshot)
	held := snapshot.Leftovers(marks, r.Bystander)
	outside := slices.DeleteFunc(held, func(o timeline.Leftover) bool { return o.Namespace == r.Bystander })
	scan := &timeline.Scan{Leftovers: outside, Bystander: true}
	r.bystanderScans.store(r.Bystander, scan)
	r.recorder.Record(timeline.Event{Scan: scan})
}

// checkBystander records whether the bystander still works, and rests. One that never worked proves nothing.
func (r *run) checkBystander(ctx context.Context) error {
	if r.Bystander == "" {
		r.recorder.Record(timeline.Event{Unseen: "harm to other clusters, since this run has no bystander"})
		r.SampleInventory(ctx)
		return context.Cause(ctx)
	}
	if err := r.awaitBystander(ctx); err != nil {
		r.recordProblem(ctx, err)
		return nil
	}
	if r.stateIs(bystanderDeleted) {
		return nil
	}
	// The kill of a manager can leave its conditions unsure for a while.
	if !r.stateIs((*timeline.State).BystanderReady) {
		recovery := timeline.Window{
			Invariant: chaos.Recovers,
			Of:        chaos.Cluster,
			Bystander: true,
			From:      r.recorder.Now(),
			Bound:     r.Bound(e2econfig.WaitRecovery),
		}
		if err := r.AwaitWindow(ctx, recovery); err != nil {
			return err
		}
	}
	if err := r.awaitSettled(ctx, timeline.Window{Bystander: true}); err != nil {
		return err
	}
	for range bystanderProbes {
		if r.probe(ctx, r.Bystander, r.Bystander) {
			break
		}
	}
	r.SampleInventory(ctx)
	return context.Cause(ctx)
}
