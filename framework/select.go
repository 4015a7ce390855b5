package framework

import (
	"cmp"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/engine"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/plan"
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
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	var cases []Case
	for _, provider := range options.Providers {
		prepared, err := provider.prepare(options.Config, nil)
		if err != nil {
			return nil, err
		}
		scenarios, err := plan.Select(plan.Rules{Catalog: prepared.Catalog, Intervals: prepared.Intervals}, selectors)
		if err != nil {
			return nil, err
		}
		for _, s := range scenarios {
			c := Case{Provider: provider, Scenario: s, Serial: prepared.Serial(s), Skip: options.skipReason(provider, prepared, s)}
			if c.Skip == "" {
				if _, err := prepared.Render(s.Cluster, "namespace", []string{"cluster"}); err != nil {
					return nil, err
				}
			}
			cases = append(cases, c)
		}
	}
	return cases, nil
}

func (o Options) skipReason(p *Provider, prepared *engine.Provider, s chaos.Scenario) string {
	if !p.runsOn(o.Backend) {
		return fmt.Sprintf("%s needs the %s backend", p.Name, p.backends[0])
	}
	if flavor := cmp.Or(s.Cluster.Flavor, engine.DefaultFlavor); len(p.Templates[flavor]) == 0 {
		return fmt.Sprintf("%s has no %s template", p.Name, flavor)
	}
	for _, step := range s.Steps {
		if purpose, lacking := prepared.Catalog.Lacking[step.Inject]; lacking {
			return fmt.Sprintf("%s has no way to %s", p.Name, purpose)
		}
		if step.Inject == faults.KillController && o.Backend == Existing {
			return "controllers are not killed on an existing cluster"
		}
	}
	return o.withheld(p, prepared, s)
}
