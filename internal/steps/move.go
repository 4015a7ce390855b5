package steps

import (
	"context"
	"errors"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// moveAction starts clusterctl's move, and returns once that has paused the cluster.
func moveAction() action {
	return action{
		key:      "move",
		value:    func(step chaos.Step) string { return string(step.Move) },
		disturbs: true,
		validate: func(_ *validation, step chaos.Step) error {
			return yamlfile.At(yamlfile.OneOf("thing to move", step.Move, chaos.Cluster), "move")
		},
		traits: func(faults.Catalog, chaos.Step) faults.Traits {
			return faults.Traits{Moves: true, NeedsWorkload: true, MayStrand: true}
		},
		run: func(ctx context.Context, r Runner, _ chaos.Step) error { return r.Move(ctx) },
	}
}

// refuseDuringMove is for an operation that must finish. One that is asked of the source may never reach the target.
func refuseDuringMove(r Runner) error {
	if timeline.Read(r.Recorder(), func(s *timeline.State) bool { return s.Moving }) {
		return errors.New("the cluster is still being moved; first expect that it recovers")
	}
	return nil
}
