package steps

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// holdAction lets an interval pass, or as much of it as it takes for a trigger to hold.
func holdAction() action {
	return action{
		key:     "hold",
		value:   func(step chaos.Step) string { return step.Hold },
		options: []string{"until"},
		validate: func(v *validation, step chaos.Step) error {
			return yamlfile.At(v.interval(step.Hold), "hold")
		},
		run: runHold,
	}
}

func runHold(ctx context.Context, r Runner, step chaos.Step) error {
	holding, cancel := r.Within(ctx, step.Hold)
	defer cancel()
	// The interval running out is as good an end as the trigger.
	_ = r.AwaitState(holding, func(s *timeline.State) bool { return isSet(step.Until) && s.Shown(step.Until) })
	r.Act(timeline.Action{Verb: timeline.Waited, Subject: step.Hold})
	return context.Cause(ctx)
}
