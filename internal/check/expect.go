package check

import (
	"errors"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Expectable lists the invariants that a step can expect.
func Expectable() []chaos.Invariant {
	var names []chaos.Invariant
	for _, inv := range invariants() {
		if inv.step.open != nil {
			names = append(names, inv.name)
		}
	}
	return names
}

func notExpectable(name chaos.Invariant) error {
	return yamlfile.Unknown("invariant to expect", name, Expectable())
}

// ValidateExpect checks the keys that a step gives an expectable invariant.
// deleted says whether an earlier step deletes something.
func ValidateExpect(step chaos.Step, deleted bool) error {
	rules := invariantNamed(step.Expect).step
	hasCounts := len(step.Counts) > 0
	switch {
	case rules.validate == nil:
		return yamlfile.At(notExpectable(step.Expect), "expect")
	case hasCounts != rules.needsCounts:
		return errors.New("counts and expect: same-state go together")
	case (step.That != "") != rules.hasExpression:
		return errors.New("that goes with expect: eventually and expect: always, and they need it")
	case step.Mentions != "" && !rules.takesMentions:
		return yamlfile.At(errors.New("mentions goes with expect: visible"), "mentions")
	}
	return rules.validate(step, deleted)
}

// needsRole checks that a step names one of some roles. what is the word for them in a message.
func needsRole(step chaos.Step, what string, roles ...chaos.Role) error {
	if step.Of == "" {
		return fmt.Errorf("expect: %s needs of, the role that it is about", step.Expect)
	}
	return yamlfile.At(yamlfile.OneOf(what, step.Of, roles...), "of")
}

// needsTarget checks that a step names something. Package steps checks the rest.
func needsTarget(step chaos.Step, _ bool) error {
	if step.Of == "" {
		return fmt.Errorf("expect: %s needs of, the role or kind that it is about", step.Expect)
	}
	return nil
}

// HasExpression holds for an invariant that is judged by the values of a step's expression.
func HasExpression(name chaos.Invariant) bool { return invariantNamed(name).step.hasExpression }

func takesNoRole(step chaos.Step, _ bool) error {
	if step.Of != "" {
		return yamlfile.At(fmt.Errorf("%s takes no role", step.Expect), "of")
	}
	return nil
}

// HoldsWithoutFault reports whether a step expects what should hold whether or not a fault took effect.
func HoldsWithoutFault(step chaos.Step) bool {
	holds := invariantNamed(step.Expect).step.holdsWithoutFault
	return holds != nil && holds(step.Of)
}

// ReadsInventory holds for an invariant whose window should open with a new listing.
func ReadsInventory(name chaos.Invariant) bool { return invariantNamed(name).step.readsInventory }

// Open returns the window that an expect step asks for now. It is an error if there is nothing to expect.
func Open(s *timeline.State, step chaos.Step, bound, now time.Duration) (timeline.Window, error) {
	open := invariantNamed(step.Expect).step.open
	if open == nil {
		return timeline.Window{}, notExpectable(step.Expect)
	}
	w := timeline.Window{
		Invariant: step.Expect,
		Of:        step.Of,
		Mentions:  step.Mentions,
		Counts:    step.Counts,
		That:      step.That,
		From:      lastStepEnded(s),
		Bound:     bound,
	}
	return open(s, w, now)
}

// openNow is for a window whose evidence is gathered only from the start of its step.
func openNow(_ *timeline.State, w timeline.Window, now time.Duration) (timeline.Window, error) {
	w.From = now
	return w, nil
}

// lastStepEnded counts a proof too, since nothing can recover from a fault that has yet to take effect.
func lastStepEnded(s *timeline.State) time.Duration {
	ended := max(s.Acted, s.Waited)
	for _, in := range s.Injections {
		ended = max(ended, in.Proved)
	}
	return ended
}
