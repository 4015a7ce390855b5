package steps

import (
	"errors"
	"fmt"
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

	created, deleted bool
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
	err := yamlfile.First(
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
	for _, a := range actions() {
		if a.options == nil || a.value(step) != "" {
			continue
		}
		if stray := a.options(step); len(stray) > 0 {
			return yamlfile.At(fmt.Errorf("%s goes with %s", stray[0], a.key), stray[0])
		}
	}
	return nil
}

// option is for an action's options. It returns a key if a step has it.
func option(key string, isSet bool) []string {
	if !isSet {
		return nil
	}
	return []string{key}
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
	if err := yamlfile.OneOf("role", t.Role, append(timeline.ObjectRoles(), chaos.Endpoint)...); err != nil {
		return err
	}
	return yamlfile.OneOf("state", t.State,
		chaos.Exists, chaos.Reconciled, chaos.Provisioned, chaos.Ready, chaos.Deleting, chaos.Gone)
}
