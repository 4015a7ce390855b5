package framework

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// lookLimit bounds one look at the whole management cluster.
const lookLimit = 2 * time.Minute

// judgeCrashes answers for the crashes since Start that no scenario was blamed for.
func (e *Environment) judgeCrashes(ctx context.Context, attempts []*attempt) Result {
	result := suiteResult("crashes")
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	all, listErr := e.engine.Crashes(ctx, e.baseline.taken)
	providers, err := e.prepareAll()
	// Each scenario has said what cannot be seen, and that the management cluster died.
	if !errors.Is(listErr, crashes.ErrUnseen) && e.alive.Err() == nil {
		err = errors.Join(err, listErr)
	}
	if err != nil {
		result.Verdict, result.Reason = Inconclusive, "looking for crashes: "+err.Error()
	}
	var open []timeline.Crash
	for _, crash := range all {
		judged := slices.ContainsFunc(attempts, func(a *attempt) bool { return slices.Contains(a.Crashes, crash.ID) })
		forced := slices.ContainsFunc(attempts, func(a *attempt) bool {
			return a.Stranded > 0 && crash.Exit == "" && strings.Contains(crash.Log, a.Token)
		})
		used := slices.ContainsFunc(providers, func(p *runner.Provider) bool { return p.Uses(crash.Component) })
		switch {
		case judged:
		case forced:
			result.Notes = append(result.Notes, crash.Manager+" panicked during a forced clean-up, which is not judged: "+crash.Summary)
		case !used:
			result.Notes = append(result.Notes, crash.Manager+", which is not under test, crashed: "+crash.Summary)
		default:
			open = append(open, crash)
		}
	}
	slices.Sort(result.Notes)
	result.Notes = slices.Compact(result.Notes)
	if len(open) == 0 {
		return result
	}
	judgement := check.Crashes(open, e.suitePolicy(result.Scenario, providers))
	result.Notes = append(result.Notes, judgement.Notes...)
	if judgement.Verdict != check.Pass {
		result.Verdict, result.Reason = Verdict(judgement.Verdict), judgement.Reason
		result.Violations, result.KnownIssue = violationsOf(judgement.Violations), knownIssueOf(judgement.KnownIssue)
	}
	return result
}

func (e *Environment) prepareAll() (providers []*runner.Provider, err error) {
	for _, p := range e.options.active() {
		prepared, err := e.prepare(p)
		if err != nil {
			return nil, err
		}
		providers = append(providers, prepared)
	}
	return providers, nil
}

// suitePolicy joins those of all the providers, since managers and shared objects are no one provider's.
func (e *Environment) suitePolicy(name string, providers []*runner.Provider) (joined policy.Policy) {
	for _, p := range providers {
		own := p.Policy.For(name, e.engine.Versions)
		joined.Waivers = append(joined.Waivers, own.Waivers...)
		joined.AllowedLeftovers = append(joined.AllowedLeftovers, own.AllowedLeftovers...)
		for _, issue := range own.KnownIssues {
			issue.Racy = true // A suite forces none.
			joined.KnownIssues = append(joined.KnownIssues, issue)
		}
	}
	return joined
}
