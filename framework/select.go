package framework

import (
	"cmp"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Case is a scenario paired with a provider.
type Case struct {
	Provider *Provider
	Scenario chaos.Scenario
	// Serial means that it disturbs what scenarios share. Run keeps it apart from
	// the others by itself, but least time is lost if it comes last.
	Serial bool
	// Skip says why it does not apply, if it does not.
	Skip string
}

// Select returns the cases that some selectors name, for each provider. A selector is a
// scenario's name, GROUP/* or a file; none means all the built-in scenarios.
// It starts nothing, and refuses all the bad input that a run could meet.
func Select(options Options, selectors ...string) ([]Case, error) {
	return options.cases(func(rules *scenarios.Rules) ([]chaos.Scenario, error) { return scenarios.Select(rules, selectors) })
}

// Cases is Select for scenarios that are written in Go.
func Cases(options Options, list ...chaos.Scenario) ([]Case, error) {
	return options.cases(func(rules *scenarios.Rules) ([]chaos.Scenario, error) {
		for _, s := range list {
			if err := rules.Validate(s); err != nil {
				return nil, fmt.Errorf("the scenario %s: %w", s.Name, err)
			}
		}
		return list, nil
	})
}

func (o Options) cases(choose func(*scenarios.Rules) ([]chaos.Scenario, error)) ([]Case, error) {
	o, err := o.complete()
	if err != nil {
		return nil, err
	}
	var cases []Case
	var missing yamlfile.Missing
	for _, provider := range o.Providers {
		prepared, err := provider.prepare(o.Config, nil)
		if err != nil {
			return nil, err
		}
		chosen, err := choose(&scenarios.Rules{Catalog: prepared.Catalog, Intervals: prepared.Intervals})
		if err != nil {
			return nil, err
		}
		var shapes []chaos.Shape
		for _, s := range chosen {
			c := Case{Provider: provider, Scenario: s, Serial: prepared.Serial(s), Skip: o.skipReason(provider, prepared, s)}
			if cases = append(cases, c); c.Skip == "" {
				shapes = append(shapes, s.Cluster)
			}
		}
		if len(shapes) == 0 {
			continue
		}
		// The last is the bystander's.
		for _, shape := range append(shapes, chaos.Shape{}) {
			if _, err := prepared.Render(shape, "namespace", []string{"cluster"}); missing.Absorb(err) != nil {
				return nil, err
			}
		}
		if o.Backend == Local {
			if err := missing.Absorb(provider.needs(prepared.Variables)); err != nil {
				return nil, err
			}
		}
	}
	if err := missing.Err(); err != nil {
		return nil, err
	}
	return cases, nil
}

func (o Options) skipReason(p *Provider, prepared *runner.Provider, s chaos.Scenario) string {
	if !p.runsOn(o.Backend) {
		return fmt.Sprintf("%s needs the %s backend", p.Name, p.backends[0])
	}
	if flavor := cmp.Or(s.Cluster.Flavor, runner.DefaultFlavor); !p.has(flavor) {
		return fmt.Sprintf("%s has no %s template", p.Name, flavor)
	}
	traits := steps.Summary(prepared.Catalog, s)
	if traits.NeedsProxy && o.Backend != Local {
		return "only the local backend has a proxy for the controllers' writes"
	}
	if traits.NeedsInventory && !p.hasInventory() {
		return p.Name + " has no inventory to count"
	}
	for _, step := range s.Steps {
		if purpose, lacking := prepared.Catalog.Lacking[step.Inject]; lacking {
			return fmt.Sprintf("%s has no way to %s", p.Name, purpose)
		}
		if prepared.Catalog.Traits(step).KillsManager && o.Backend == Existing && !o.AllowSharedFaults {
			return "it kills a controller of an existing cluster; opt in with --allow-shared-faults"
		}
	}
	return cmp.Or(prepared.SkipReason(s), o.withheld(p, prepared, s))
}
