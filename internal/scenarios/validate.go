package scenarios

import (
	"fmt"
	"regexp"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

var scenarioName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(/[a-z0-9][a-z0-9-]*)*$`)

// Rules are what a scenario is checked against.
type Rules struct {
	Catalog   faults.Catalog
	Intervals e2econfig.Intervals
}

// Validate returns a scenario's first mistake as an yamlfile.FieldError.
func (r Rules) Validate(s chaos.Scenario) error {
	if !scenarioName.MatchString(s.Name) {
		err := fmt.Errorf(`the name %q must be lower-case words joined by - and /, such as "teardown/clean"`, s.Name)
		return yamlfile.At(err, "name")
	}
	if err := validateShape(s.Cluster); err != nil {
		return yamlfile.At(err, "cluster")
	}
	return steps.Validate(s, r.Catalog, r.Intervals)
}

func validateShape(shape chaos.Shape) error {
	return yamlfile.First(
		atLeast(0, &shape.Count, "count"),
		atLeast(1, shape.ControlPlaneMachines, "controlPlaneMachines"),
		atLeast(0, shape.WorkerMachines, "workerMachines"),
	)
}

func atLeast(least int, value *int, field string) error {
	if value != nil && *value < least {
		return yamlfile.At(fmt.Errorf("%s must be at least %d", field, least), field)
	}
	return nil
}
