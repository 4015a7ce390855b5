package steps

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// confirmAction waits until an armed fault has taken effect.
func confirmAction() action {
	return action{
		key:   "confirm",
		value: func(step chaos.Step) string { return step.Confirm },
		validate: func(v *validation, step chaos.Step) error {
			return yamlfile.At(yamlfile.OneOf("injected fault", step.Confirm, v.injected...), "confirm")
		},
		run: func(ctx context.Context, r Runner, step chaos.Step) error { return r.AwaitProof(ctx, step.Confirm) },
	}
}
