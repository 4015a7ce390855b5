package steps

import (
	"context"
	"errors"
	"slices"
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
		options:  expectOptions,
		validate: validateExpect,
		traits:   expectTraits,
		run:      runExpect,
	}
}

func expectOptions(step chaos.Step) []string {
	return slices.Concat(
		option("of", step.Of != ""),
		option("mentions", step.Mentions != ""),
		option("counts", len(step.Counts) > 0),
		option("within", step.Within != ""),
	)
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
	return yamlfile.At(v.interval(step.Within), "within")
}

func expectTraits(_ faults.Catalog, step chaos.Step) faults.Traits {
	var traits faults.Traits
	if step.Of != "" {
		traits.NeedsRoles = []chaos.Role{step.Of}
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
	var openErr error
	window := timeline.Read(r.Recorder(), func(s *timeline.State) (w timeline.Window) {
		w, openErr = check.Open(s, step, r.Bound(step.Within), r.Recorder().Now())
		return w
	})
	if openErr != nil {
		return openErr
	}
	return errors.Join(r.AwaitWindow(ctx, window), proofErr)
}
