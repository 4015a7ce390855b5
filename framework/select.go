package framework

import (
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/providers/selection"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/scenarios"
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
	return options.cases(func(rules *scenarios.Rules) ([]chaos.Scenario, error) {
		return scenarios.Select(rules, selectors)
	})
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

// cases pairs each provider with the scenarios that choose finds valid under that provider's rules.
func (o Options) cases(choose func(*scenarios.Rules) ([]chaos.Scenario, error)) ([]Case, error) {
	o, err := o.complete()
	if err != nil {
		return nil, err
	}
	var cases []Case
	var missing yamlfile.Missing
	for _, provider := range o.Providers {
		p := provider.profile()
		prepared, err := p.Prepare(o.overrides(), nil)
		if err != nil {
			return nil, err
		}
		chosen, err := choose(&scenarios.Rules{Catalog: prepared.Catalog, Intervals: prepared.Intervals})
		if err != nil {
			return nil, err
		}
		rules := o.selectionRules(p, prepared)
		var toRun []chaos.Scenario
		for _, s := range chosen {
			c := Case{Provider: provider, Scenario: s, Serial: prepared.Serial(s), Skip: rules.SkipReason(s)}
			cases = append(cases, c)
			if c.Skip == "" {
				toRun = append(toRun, s)
			}
		}
		if err := missing.Absorb(rules.CheckInputs(toRun)); err != nil {
			return nil, err
		}
	}
	if err := missing.Err(); err != nil {
		return nil, err
	}
	return cases, nil
}

func (o Options) selectionRules(p *profile.Profile, prepared *runner.Provider) selection.Rules {
	return selection.Rules{
		Profile:           p,
		Prepared:          prepared,
		Backend:           o.backend(),
		AllowSharedFaults: o.AllowSharedFaults,
		AllowStranding:    o.AllowStranding,
	}
}
