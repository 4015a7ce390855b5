package steps

import (
	"context"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// liftAction undoes a fault.
func liftAction() action {
	return action{
		key:      "lift",
		value:    func(step chaos.Step) string { return step.Lift },
		validate: validateLift,
		run:      runLift,
	}
}

func validateLift(v *validation, step chaos.Step) error {
	i := slices.Index(v.injected, step.Lift)
	if i < 0 {
		return yamlfile.At(yamlfile.Unknown("injected fault", step.Lift, v.injected), "lift")
	}
	v.injected = slices.Delete(v.injected, i, i+1)
	return nil
}

func runLift(ctx context.Context, r Runner, step chaos.Step) error {
	// A fault that is lifted before it has taken effect has tested nothing.
	if err := r.AwaitProofs(ctx); err != nil {
		return err
	}
	return r.Lift(ctx, step.Lift)
}
