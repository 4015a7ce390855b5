// Package steps holds the actions that a scenario's steps can take. Each has a file, and a line in actions.
package steps

import (
	"context"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
)

// actions is the table of actions.
func actions() []action {
	return []action{
		createAction(),
		deleteAction(),
		patchAction(),
		applyAction(),
		runAction(),
		scaleAction(),
		upgradeAction(),
		moveAction(),
		injectAction(),
		confirmAction(),
		liftAction(),
		holdAction(),
		expectAction(),
		awaitAction(),
	}
}

// An action is what a step does once its trigger holds.
type action struct {
	// key is the action's key in a file. value returns what a step has under it, or "".
	key   string
	value func(chaos.Step) string
	// options lists the other keys that go with it.
	options []string
	// beforeCreate means that it can be taken while there is no cluster.
	beforeCreate bool
	// disturbs means that it upsets the cluster, so what only a calm cluster can show is judged first.
	disturbs bool

	validate func(*validation, chaos.Step) error
	// traits, if set, says what the action needs and risks.
	traits func(faults.Catalog, chaos.Step) faults.Traits
	run    func(context.Context, Runner, chaos.Step) error
}

// actionOf returns the action of a valid step. A step that only waits for its trigger has none.
func actionOf(step chaos.Step) (found action, ok bool) {
	for _, a := range actions() {
		if a.value(step) != "" {
			return a, true
		}
	}
	return action{}, false
}

// Run takes a step's action.
func Run(ctx context.Context, r Runner, step chaos.Step) error {
	a, ok := actionOf(step)
	if !ok {
		return nil
	}
	return a.run(ctx, r, step)
}

// Disturbs holds for a step that upsets the cluster.
func Disturbs(step chaos.Step) bool {
	a, _ := actionOf(step)
	return a.disturbs
}

// Key returns that of a step's action.
func Key(step chaos.Step) string {
	a, _ := actionOf(step)
	return a.key
}

// Describe words a step much as a file does.
func Describe(step chaos.Step) string {
	var words []string
	if isSet(step.When) {
		words = append(words, "when", step.When.String())
	}
	if a, ok := actionOf(step); ok {
		words = append(words, a.key, a.value(step))
	}
	if step.Of != "" {
		words = append(words, "of", string(step.Of))
	}
	if step.To != "" {
		words = append(words, "to", step.To)
	}
	return strings.Join(words, " ")
}

func isSet(trigger chaos.Trigger) bool { return trigger != chaos.Trigger{} }
