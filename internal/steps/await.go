package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/expression"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// awaitAction waits for a precondition.
func awaitAction() action {
	return action{
		key:      "await",
		value:    func(step chaos.Step) string { return string(step.Await) },
		options:  []string{"that", "within", "selector", "in", "namespace"},
		validate: validateAwait,
		traits:   func(_ faults.Catalog, step chaos.Step) faults.Traits { return readTraits(step, step.Await) },
		run:      runAwait,
	}
}

func validateAwait(v *validation, step chaos.Step) error {
	if step.That == "" {
		return errors.New("await needs that, an expression over objects")
	}
	return yamlfile.First(validateTarget(step, "await", step.Await), validateThat(step), v.optionalInterval(step))
}

func validateThat(step chaos.Step) error {
	_, err := expression.Compile(step.That)
	return yamlfile.At(err, "that")
}

func runAwait(ctx context.Context, r Runner, step chaos.Step) error {
	stop, err := evaluate(ctx, r, step, step.Await)
	if err != nil {
		return err
	}
	defer stop()
	waiting, cancel := r.Within(ctx, cmp.Or(step.Within, e2econfig.WaitCluster))
	defer cancel()
	subject := describeTarget(step, step.Await)
	if err := r.AwaitState(waiting, func(s *timeline.State) bool { return s.ValueWasShown }); err != nil {
		last := timeline.Read(r.Recorder(), func(s *timeline.State) string { return s.Value.String() })
		return fmt.Errorf("`%s` was never true of %s: %w; %s", step.That, subject, err, last)
	}
	r.Act(timeline.Action{Verb: timeline.Saw, Subject: "what it awaited of " + subject})
	return nil
}
