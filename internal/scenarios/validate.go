package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

var scenarioName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(/[a-z0-9][a-z0-9-]*)*$`)

// Rules are what a scenario is checked against.
type Rules struct {
	Catalog   faults.Catalog
	Intervals Intervals
}

// Validate returns a scenario's first mistake as an yamlfile.FieldError.
func (r Rules) Validate(s chaos.Scenario) error {
	if !scenarioName.MatchString(s.Name) {
		return yamlfile.At(fmt.Errorf("the name %q must be lower-case words joined by - and /, such as \"teardown/clean\"", s.Name), "name")
	}
	err := yamlfile.First(atLeast(0, &s.Cluster.Count, "count"), atLeast(1, s.Cluster.ControlPlaneMachines, "controlPlaneMachines"), atLeast(0, s.Cluster.WorkerMachines, "workerMachines"))
	if err != nil {
		return yamlfile.At(err, "cluster")
	}
	v := &validator{Rules: r, scenario: s.Name}
	for i, step := range s.Steps {
		if err := v.step(step); err != nil {
			return yamlfile.At(err, "steps", strconv.Itoa(i))
		}
	}
	if !v.created {
		return yamlfile.At(errors.New("no step creates the cluster; add \"- create: Manifest\""), "steps")
	}
	return nil
}

func atLeast(least int, value *int, field string) error {
	if value != nil && *value < least {
		return yamlfile.At(fmt.Errorf("%s must be at least %d", field, least), field)
	}
	return nil
}

type validator struct {
	Rules
	scenario         string
	created, deleted bool
	injected         []string
}

func (v *validator) step(s chaos.Step) error {
	if err := yamlfile.First(oneAction(s), strayFields(s), yamlfile.At(trigger(s.When), "when"), yamlfile.At(trigger(s.Before), "before"), yamlfile.At(trigger(s.Until), "until")); err != nil {
		return err
	}
	if !v.created && (s.When != chaos.Trigger{} || s.Create == "" && s.Inject == "") {
		return errors.New("only a fault with no trigger can come before the create step")
	}
	switch {
	case s.Create != "":
		if v.created {
			return errors.New("the cluster is already created; cluster.count makes several")
		}
		v.created = true
		return yamlfile.At(yamlfile.OneOf("thing to create", s.Create, chaos.Manifest), "create")
	case s.Delete != "":
		v.deleted = true
		return yamlfile.At(yamlfile.OneOf("role", s.Delete, objectRoles()...), "delete")
	case s.Inject != "":
		v.injected = append(v.injected, s.Inject)
		return v.inject(s)
	case s.Confirm != "":
		return yamlfile.At(yamlfile.OneOf("injected fault", s.Confirm, v.injected...), "confirm")
	case s.Lift != "":
		i := slices.Index(v.injected, s.Lift)
		if i < 0 {
			return yamlfile.At(yamlfile.Unknown("injected fault", s.Lift, v.injected), "lift")
		}
		v.injected = slices.Delete(v.injected, i, i+1)
	case s.Hold != "":
		return yamlfile.At(v.interval(s.Hold), "hold")
	case s.Expect != "":
		return v.expect(s)
	}
	return nil
}

func oneAction(s chaos.Step) error {
	actions := slices.DeleteFunc([]string{string(s.Create), string(s.Delete), s.Inject, s.Confirm, s.Lift, s.Hold, string(s.Expect)}, func(a string) bool { return a == "" })
	if len(actions) > 1 || len(actions) == 0 && s.When == (chaos.Trigger{}) {
		return errors.New("a step takes when, one of create, delete, inject, confirm, lift, hold and expect, or both")
	}
	return nil
}

func strayFields(s chaos.Step) error {
	stray := func(set bool, field, action, value string) error {
		if set && value == "" {
			return yamlfile.At(fmt.Errorf("%s goes with %s", field, action), field)
		}
		return nil
	}
	return yamlfile.First(stray(s.Foreground, "foreground", "delete", string(s.Delete)), stray(len(s.With) > 0, "with", "inject", s.Inject),
		stray(s.Until != chaos.Trigger{}, "until", "hold", s.Hold), stray(s.Of != "", "of", "expect", string(s.Expect)), stray(s.Mentions != "", "mentions", "expect", string(s.Expect)),
		stray(len(s.Counts) > 0, "counts", "expect", string(s.Expect)), stray(s.Within != "", "within", "expect", string(s.Expect)))
}

func (v *validator) inject(s chaos.Step) error {
	definition, ok := v.Catalog.Definitions[s.Inject]
	if !ok {
		return yamlfile.At(yamlfile.Unknown("fault", s.Inject, yamlfile.Keys(v.Catalog.Definitions)), "inject")
	}
	for _, name := range yamlfile.Keys(s.With) {
		values, ok := definition.Params[name]
		if !ok {
			return yamlfile.At(yamlfile.Unknown("parameter", name, yamlfile.Keys(definition.Params)), "with", name)
		}
		if err := yamlfile.OneOf(name, s.With[name], values...); err != nil && len(values) > 0 {
			return yamlfile.At(err, "with", name)
		}
	}
	if slices.Contains(faults.WriteFaults(), s.Inject) {
		return yamlfile.At(timeline.ValidateWriteName(s.With[faults.WriteParam]), "with", faults.WriteParam)
	}
	return nil
}

func (v *validator) expect(s chaos.Step) error {
	if err := yamlfile.OneOf("invariant to expect", s.Expect, chaos.Terminates, chaos.Recovers, chaos.Visible, chaos.NoCollateral, chaos.SameState); err != nil {
		return yamlfile.At(err, "expect")
	}
	var err error
	switch {
	case s.Within == "":
		return errors.New("expect needs within, the key of an interval")
	case (len(s.Counts) > 0) != (s.Expect == chaos.SameState):
		return errors.New("counts and expect: same-state go together")
	case s.Mentions != "" && s.Expect != chaos.Visible:
		return yamlfile.At(errors.New("mentions goes with expect: visible"), "mentions")
	case s.Of == "" && (s.Expect == chaos.Recovers || s.Expect == chaos.Visible):
		return fmt.Errorf("expect: %s needs of, the role that it is about", s.Expect)
	case s.Of == "" && s.Expect == chaos.Terminates && !v.deleted:
		return errors.New("nothing has been deleted; delete something first, or name a role with of")
	case s.Of == "":
	case s.Expect == chaos.NoCollateral || s.Expect == chaos.SameState:
		err = fmt.Errorf("%s takes no role", s.Expect)
	case s.Expect == chaos.Recovers:
		err = yamlfile.OneOf("role that can recover", s.Of, chaos.Endpoint, chaos.Cluster, chaos.Machine, chaos.WorkerMachine, chaos.ControlPlaneMachine)
	case s.Expect == chaos.Visible:
		err = yamlfile.OneOf("role", s.Of, append(objectRoles(), chaos.Endpoint)...)
	default:
		err = yamlfile.OneOf("role", s.Of, objectRoles()...)
	}
	return yamlfile.First(yamlfile.At(err, "of"), yamlfile.At(v.interval(s.Within), "within"))
}

func (v *validator) interval(key string) error {
	_, err := v.Intervals.Bound(v.scenario, key)
	return err
}

func objectRoles() []chaos.Role {
	return []chaos.Role{chaos.Cluster, chaos.Namespace, chaos.Manifest, chaos.InfraCluster, chaos.ControlPlane, chaos.MachineDeployment,
		chaos.MachineSet, chaos.Machine, chaos.ControlPlaneMachine, chaos.WorkerMachine, chaos.InfraMachine}
}

func trigger(t chaos.Trigger) error {
	switch {
	case t == chaos.Trigger{}:
		return nil
	case t.Role == chaos.Write:
		return timeline.ValidateWriteName(string(t.State))
	case t.Role == chaos.Endpoint:
		return yamlfile.OneOf("state of an endpoint", t.State, chaos.Ready, chaos.Gone)
	}
	return yamlfile.First(yamlfile.OneOf("role", t.Role, append(objectRoles(), chaos.Endpoint)...),
		yamlfile.OneOf("state", t.State, chaos.Exists, chaos.Reconciled, chaos.Provisioned, chaos.Ready, chaos.Deleting, chaos.Gone))
}
