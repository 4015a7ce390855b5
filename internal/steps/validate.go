package steps

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A validation holds what steps are checked against, and what the steps so far have done.
type validation struct {
	catalog faults.Catalog
	// interval returns an error for a key that names no interval.
	interval func(key string) error

	// written is the step in hand with its variables. An action is given it with stand-ins for their values.
	written chaos.Step
	// deleted is about the scenario's namespace.
	created, deleted bool
	// unfollowed is the latest target that was deleted anywhere else, until a step has dealt with its going.
	unfollowed chaos.Role
	// injected names the faults that have not been lifted.
	injected []string
}

// Validate returns the first mistake in a scenario's steps, as a yamlfile.FieldError.
func Validate(s chaos.Scenario, catalog faults.Catalog, intervals e2econfig.Intervals) error {
	v := &validation{catalog: catalog}
	v.interval = func(key string) error {
		_, err := intervals.Bound(s.Name, key)
		return err
	}
	for i, step := range s.Steps {
		if err := v.step(step); err != nil {
			return yamlfile.At(err, "steps", strconv.Itoa(i))
		}
	}
	if !v.created {
		return yamlfile.At(errors.New(`no step creates the cluster; add "- create: Manifest"`), "steps")
	}
	return nil
}

func (v *validation) step(step chaos.Step) error {
	v.written = step
	step, err := fill(step, sketch)
	if err != nil {
		return err
	}
	err = yamlfile.First(
		validateOneAction(step),
		validateOptions(step),
		yamlfile.At(validateTrigger(step.When), "when"),
		yamlfile.At(validateTrigger(step.Before), "before"),
		yamlfile.At(validateTrigger(step.Until), "until"),
	)
	if err != nil {
		return err
	}
	a, hasAction := actionOf(step)
	needsCluster := isSet(step.When) || !a.beforeCreate
	if needsCluster && !v.created {
		return errors.New("only a fault with no trigger can come before the create step")
	}
	if !hasAction {
		return nil
	}
	return a.validate(v, step)
}

// optionalInterval checks the key within, for an action that has a default.
func (v *validation) optionalInterval(step chaos.Step) error {
	if step.Within == "" {
		return nil
	}
	return yamlfile.At(v.interval(step.Within), "within")
}

func validateOneAction(step chaos.Step) error {
	var keys []string
	taken := 0
	for _, a := range actions() {
		keys = append(keys, a.key)
		if a.value(step) != "" {
			taken++
		}
	}
	onlyWaits := taken == 0 && isSet(step.When)
	if taken == 1 || onlyWaits {
		return nil
	}
	last := len(keys) - 1
	return fmt.Errorf("a step takes when, one of %s and %s, or both", strings.Join(keys[:last], ", "), keys[last])
}

// validateOptions refuses a key that goes with another action, and would be ignored.
func validateOptions(step chaos.Step) error {
	own, _ := actionOf(step)
	given := optionsOf(step)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !given[key] || slices.Contains(own.options, key) {
			continue
		}
		var takers []string
		for _, a := range actions() {
			if slices.Contains(a.options, key) {
				takers = append(takers, a.key)
			}
		}
		return yamlfile.At(fmt.Errorf("%s goes with %s", key, strings.Join(takers, " or ")), key)
	}
	return nil
}

// optionsOf says, of each key that goes with an action, whether a step has it.
func optionsOf(step chaos.Step) map[string]bool {
	return map[string]bool{
		"foreground": step.Foreground,
		"merge":      len(step.Merge) > 0,
		"json":       len(step.JSON) > 0,
		"dir":        step.Dir != "",
		"to":         step.To != "",
		"with":       len(step.With) > 0,
		"optional":   step.Optional,
		"until":      isSet(step.Until),
		"of":         step.Of != "",
		"within":     step.Within != "",
		"mentions":   step.Mentions != "",
		"counts":     len(step.Counts) > 0,
		"that":       step.That != "",
		"selector":   step.Selector != "",
		"in":         step.In != "",
		"namespace":  step.Namespace != "",
	}
}

func validateTrigger(t chaos.Trigger) error {
	switch {
	case !isSet(t):
		return nil
	case t.Role == chaos.Write:
		return timeline.ValidateWriteName(string(t.State))
	case t.Role == chaos.Endpoint:
		return yamlfile.OneOf("state of an endpoint", t.State, chaos.Ready, chaos.Gone)
	}
	if err := timeline.ValidateTarget(t.Role); err != nil {
		return err
	}
	return yamlfile.OneOf("state", t.State,
		chaos.Exists, chaos.Reconciled, chaos.Provisioned, chaos.Ready, chaos.Deleting, chaos.Gone)
}
