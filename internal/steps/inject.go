package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// injectAction injects a fault.
func injectAction() action {
	return action{
		key:          "inject",
		value:        func(step chaos.Step) string { return step.Inject },
		options:      []string{"with", "optional"},
		beforeCreate: true,
		disturbs:     true,
		validate:     validateInject,
		traits:       faults.Catalog.Traits,
		run:          func(ctx context.Context, r Runner, step chaos.Step) error { return r.Inject(ctx, step) },
	}
}

func validateInject(v *validation, step chaos.Step) error {
	if !step.Optional {
		v.injected = append(v.injected, step.Inject) // An optional one may be gone by the time of a lift.
	}
	definition, known := v.catalog.Definitions[step.Inject]
	if !known {
		names := slices.Sorted(maps.Keys(v.catalog.Definitions))
		return yamlfile.At(yamlfile.Unknown("fault", step.Inject, names), "inject")
	}
	if step.Optional && !definition.Armed {
		return yamlfile.At(fmt.Errorf("optional goes with an armed fault, and %s is none", step.Inject), "optional")
	}
	for _, name := range slices.Sorted(maps.Keys(step.With)) {
		if err := validateParam(definition, name, step.With[name]); err != nil {
			return yamlfile.At(err, "with", name)
		}
	}
	if definition.Validate == nil {
		return nil
	}
	return yamlfile.At(definition.Validate(v.catalog.Params(step)), "with")
}

func validateParam(definition faults.Definition, name, value string) error {
	allowed, known := definition.Params[name]
	if !known {
		return yamlfile.Unknown("parameter", name, slices.Sorted(maps.Keys(definition.Params)))
	}
	if validate := definition.OtherValues[name]; validate != nil && !slices.Contains(allowed, value) {
		return validate(value)
	}
	if len(allowed) == 0 {
		return nil
	}
	return yamlfile.OneOf(name, value, allowed...)
}
