package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// expectAction has an invariant judged over an interval.
func expectAction() action {
	return action{
		key:      "expect",
		value:    func(step chaos.Step) string { return string(step.Expect) },
		options:  []string{"of", "within", "mentions", "counts", "that", "selector", "in", "namespace"},
		validate: validateExpect,
		traits:   expectTraits,
		run:      runExpect,
	}
}

func validateExpect(v *validation, step chaos.Step) error {
	if err := yamlfile.OneOf("invariant to expect", step.Expect, check.Expectable()...); err != nil {
		return yamlfile.At(err, "expect")
	}
	if step.Within == "" {
		return errors.New("expect needs within, the key of an interval")
	}
	if err := check.ValidateExpect(step, v.deleted); err != nil {
		return err
	}
	if step.Expect == chaos.Eventually {
		v.unfollowed = ""
	}
	if step.Expect == chaos.Terminates && step.Of == "" && v.unfollowed != "" {
		return fmt.Errorf("terminates does not follow %s, which is outside the namespace; "+
			"first expect eventually that size(objects) == 0, or say with of what must go", v.unfollowed)
	}
	return yamlfile.First(validateExpected(step), yamlfile.At(v.interval(step.Within), "within"))
}

// validateExpected lets only an expression look beyond what the record follows.
func validateExpected(step chaos.Step) error {
	if check.HasExpression(step.Expect) {
		return yamlfile.First(validateTarget(step, "of", step.Of), validateThat(step))
	}
	if step.Selector != "" || step.In != "" || step.Namespace != "" {
		return fmt.Errorf("expect: %s takes no selector, in or namespace; eventually and always do", step.Expect)
	}
	return nil
}

func expectTraits(_ faults.Catalog, step chaos.Step) faults.Traits {
	var traits faults.Traits
	if step.Of != "" {
		traits = readTraits(step, step.Of)
	}
	for key := range step.Counts {
		if strings.HasPrefix(key, timeline.CountInventory) {
			traits.NeedsInventory = true
		}
	}
	return traits
}

func runExpect(ctx context.Context, r Runner, step chaos.Step) error {
	proofErr := r.AwaitProofs(ctx)
	if proofErr != nil {
		// One fault may have wedged the cluster before the next one's turn came.
		if !errors.Is(proofErr, ErrUnreached) || !check.HoldsWithoutFault(step) {
			return proofErr
		}
		r.Act(timeline.Action{Verb: timeline.Waited, Subject: e2econfig.WaitFault})
	}
	if check.ReadsInventory(step.Expect) {
		r.SampleInventory(ctx)
	}
	if check.HasExpression(step.Expect) {
		// What is true of the source of a move says nothing about its outcome.
		if err := r.AwaitMove(ctx); err != nil {
			return err
		}
		stop, err := evaluate(ctx, r, step, step.Of)
		if err != nil {
			return err
		}
		defer stop()
	}
	var openErr error
	window := timeline.Read(r.Recorder(), func(s *timeline.State) (w timeline.Window) {
		w, openErr = check.Open(s, step, r.Bound(step.Within), r.Recorder().Now())
		return w
	})
	if openErr != nil {
		return openErr
	}
	if err := errors.Join(r.AwaitWindow(ctx, window), proofErr); err != nil {
		return err
	}
	if step.Expect == chaos.Always {
		return stillReadable(ctx, r, step)
	}
	return nil
}
