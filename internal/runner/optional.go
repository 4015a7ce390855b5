package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// awaitOptionalProofs waits for as long as the proofs of optional faults keep coming, and gives up on the rest.
func (r *run) awaitOptionalProofs(ctx context.Context) error {
	var awaited []*injection
	for _, in := range r.injections {
		if in.optional && in.proof != nil {
			awaited = append(awaited, in)
		}
	}
	for coming := true; coming; {
		coming = r.awaitAnotherProof(ctx, awaited)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	for _, in := range awaited {
		in.abandon(steps.ErrUnreached)
		err := <-in.proof
		in.proof = nil
		if err == nil {
			continue
		}
		if !errors.Is(err, steps.ErrUnreached) {
			return noEffect(in.Name, err)
		}
		in.missed = true
		r.recordProblem(ctx, noEffect(in.Name, err))
	}
	return nil
}

// awaitAnotherProof reports whether one more of some faults was proved in time.
func (r *run) awaitAnotherProof(ctx context.Context, awaited []*injection) bool {
	unproved := func(s *timeline.State) int { return countUnproved(s, awaited) }
	before := timeline.Read(r.recorder, unproved)
	if before == 0 {
		return false
	}
	anotherProved := func(s *timeline.State) bool { return unproved(s) < before }

	working, stopWorking := r.Within(ctx, e2econfig.WaitFault)
	defer stopWorking()
	if r.AwaitState(working, func(s *timeline.State) bool { return anotherProved(s) || hasArrived(s) }) != nil {
		return false
	}
	// The proof of a kill comes only once the manager is back, and the cluster may be quicker.
	trailing, stopTrailing := r.Within(ctx, e2econfig.WaitLastProof)
	defer stopTrailing()
	return r.AwaitState(trailing, anotherProved) == nil
}

func countUnproved(s *timeline.State, injections []*injection) int {
	count := 0
	for _, recorded := range s.Injections {
		isAmong := slices.ContainsFunc(injections, func(in *injection) bool { return in.number == recorded.Injection })
		if isAmong && recorded.Proved == 0 {
			count++
		}
	}
	return count
}

// hasArrived holds once the cluster is ready or gone, so that little more will be done to it.
func hasArrived(s *timeline.State) bool {
	if s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Gone}) {
		return true
	}
	return s.Holds(clusterReady) && !s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Deleting})
}

// liftMissed keeps the faults that were given up on from falling on a later step.
func (r *run) liftMissed(ctx context.Context) error {
	return r.liftEach(ctx, func(in *injection) bool { return in.missed })
}
