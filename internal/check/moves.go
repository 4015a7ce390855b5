package check

import (
	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// moves: clusterctl's move ends, and the Machines, the inventory and the endpoint are as they were.
func moves() invariant {
	move := handover{
		invariant: chaos.Moves,
		what:      "the move",
		begins:    func(a *timeline.Action) bool { return a.Verb == timeline.Moving },
	}
	return invariant{name: chaos.Moves, everyRun: runRules{violations: failedMoves, unlessReported: move.judge}}
}

func failedMoves(t *timeline.Timeline) []Violation {
	var violations []Violation
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		// Without an error, clusterctl did nothing, which the record has as a problem.
		if e.Action == nil || e.Action.Verb != timeline.MoveFailed || e.Action.Error == "" {
			return
		}
		kind, object := subject(s, chaos.Cluster)
		violations = append(violations, Violation{
			Invariant: chaos.Moves,
			Object:    object,
			Kind:      kind,
			Reason:    "MoveFailed",
			Message:   "the move stopped half way: " + e.Action.Error,
		})
	})
	return violations
}
