package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/runner/leftovers"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// A baseline is all that existed when the environment started.
type baseline struct {
	leftovers.Look
	taken time.Time
}

func (e *Environment) takeBaseline(ctx context.Context) (*baseline, error) {
	taken := time.Now()
	look, err := e.look(ctx)
	if err != nil {
		return nil, err
	}
	e.engine.Baseline = look.Objects.Words()
	return &baseline{Look: look, taken: taken}, nil
}

// look lists all that exists, in the management cluster and the clouds.
func (e *Environment) look(ctx context.Context) (look leftovers.Look, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	if look.Objects, err = e.engine.Scan(ctx); err != nil {
		return look, fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	providers, err := e.prepareAll()
	for _, p := range providers {
		resources, err := p.List(ctx)
		if err != nil {
			look.Blind = errors.Join(look.Blind, fmt.Errorf("the inventory of %s failed: %w", p.Name, redact.New(p.Credentials()...).Error(err)))
		}
		look.Resources = append(look.Resources, resources...)
	}
	return look, err
}

// judgeLeftovers answers for what has appeared since Start, and gives each attempt the leaks that are its own.
func (e *Environment) judgeLeftovers(ctx context.Context, attempts []*attempt) Result {
	result := suiteResult("leftovers")
	providers, err := e.prepareAll()
	if err != nil {
		result.Verdict, result.Reason = Inconclusive, err.Error()
		return result
	}
	rules := e.suitePolicy(result.Scenario, providers)
	search := leftovers.Search{Baseline: e.baseline.Look, Look: e.look, RemoveBystanders: e.emptyBystanders,
		Allowances: rules.AllowedLeftovers, Shared: e.options.Backend == Existing}
	for _, p := range providers {
		bound, _ := p.Intervals.Bound(result.Scenario, e2econfig.WaitNoLeak) // It has a default.
		search.Bound = max(search.Bound, bound)
	}
	for _, a := range attempts {
		// Another run that shares the folder answers for its own scenarios.
		excused := a.Excused || a.RunID != e.handle.RunID
		search.Runs = append(search.Runs, leftovers.Run{Marks: a.marks(), Excused: excused, Stranded: a.Stranded})
	}
	found, err := search.Run(ctx)
	result.Notes = found.Notes
	waiver := slices.IndexFunc(rules.Waivers, func(w policy.Waiver) bool { return w.Invariant == chaos.NoLeak })
	switch {
	case len(found.Violations) > 0 && waiver >= 0:
		result.Notes = append(result.Notes, "no-leak is waived: "+rules.Waivers[waiver].Reason)
		for _, v := range found.Violations {
			result.Notes = append(result.Notes, "waived: "+v.String())
		}
	case len(found.Violations) > 0:
		result.Verdict, result.Reason, result.Violations = Fail, found.Violations[0].String(), violationsOf(found.Violations)
		result.Diagnosis = check.DiagnoseLeftovers(found.Violations, found.Traces)
		for run, late := range found.ByRun {
			attempts[run].Late = violationsOf(late)
		}
	case err != nil:
		result.Verdict, result.Reason = Inconclusive, err.Error()
	}
	return result
}

func (a *attempt) marks() leakscan.Marks {
	marks := a.Marks
	marks.Token = a.Token
	return marks
}

// emptyBystanders deletes their clusters, and leaves their namespaces to Close.
func (e *Environment) emptyBystanders(ctx context.Context) error {
	for _, b := range e.bystanders {
		prepared, err := e.prepare(b.provider)
		if err != nil {
			return err
		}
		name := e.bystanderName(b.provider)
		e.options.Progress("deleting the cluster " + name + ", to learn which of the new objects are its own")
		job := runner.Job{Provider: prepared, Token: name, Namespace: name, ClusterNames: []string{name}, Progress: func(string) {}}
		if err := e.engine.DeleteBystander(ctx, job); err != nil {
			return fmt.Errorf("deleting the bystander cluster %s: %w", name, err)
		}
	}
	return nil
}
