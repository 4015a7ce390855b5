package suitecheck

import (
	"context"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/leftovers"
)

// JudgeLeftovers answers for what has appeared since the baseline. It may delete the bystanders.
// Beside the judgement it returns the leaks that it traced to an attempt, by that attempt's index.
func (s Suite) JudgeLeftovers(ctx context.Context) (check.Judgement, map[int][]check.Violation) {
	rules := s.policyFor(LeftoversName)
	search := leftovers.Search{
		Baseline: s.Baseline.Listing,
		List: func(ctx context.Context) (leftovers.Listing, error) {
			return listAll(ctx, s.Env, s.Providers)
		},
		RemoveBystanders: s.deleteBystanders,
		Runs:             s.runs(),
		Allowances:       rules.AllowedLeftovers,
		Shared:           s.Shared,
		HasHooks:         slices.ContainsFunc(s.Providers, (*runner.Provider).HasHooks),
		Bound:            s.leakTimeout(),
	}
	found, err := search.Run(ctx)

	result := check.Judgement{Verdict: check.Pass, Notes: found.Notes}
	if forbidden := s.Baseline.Forbidden; len(forbidden) > 0 {
		result.Notes = append(result.Notes, "not checked: "+runner.DescribeForbidden(forbidden, "across the cluster"))
	}
	if len(found.Violations) == 0 {
		if err != nil {
			result.Verdict = check.Inconclusive
			result.Reason = err.Error()
		}
		return result, nil
	}
	if waiver, isWaived := LeakWaiver(rules); isWaived {
		result.Notes = append(result.Notes, "no-leak is waived: "+waiver.Reason)
		for _, v := range found.Violations {
			result.Notes = append(result.Notes, "waived: "+v.String())
		}
		return result, nil
	}
	result.Verdict = check.Fail
	result.Reason = found.Violations[0].String()
	result.Violations = found.Violations
	result.Diagnosis = check.DiagnoseLeftovers(found.Violations, found.Leftovers)
	return result, found.ByRun
}

// LeakWaiver returns the first waiver of no-leak in a policy.
func LeakWaiver(rules policy.Policy) (policy.Waiver, bool) {
	i := slices.IndexFunc(rules.Waivers, func(w policy.Waiver) bool { return w.Invariant == chaos.NoLeak })
	if i < 0 {
		return policy.Waiver{}, false
	}
	return rules.Waivers[i], true
}

func (s Suite) runs() []leftovers.Run {
	var runs []leftovers.Run
	for _, attempt := range s.Attempts {
		marks := attempt.Marks
		marks.Token = attempt.Token
		// Another run that shares the folder answers for its own scenarios.
		excused := attempt.Excused || attempt.RunID != s.RunID
		runs = append(runs, leftovers.Run{
			Marks:    marks,
			Prepared: attempt.Prepared,
			Excused:  excused,
			Moved:    attempt.Moved,
			Stranded: attempt.Stranded,
		})
	}
	return runs
}

// leakTimeout is the longest time that any provider gives leftovers to go.
func (s Suite) leakTimeout() time.Duration {
	var longest time.Duration
	for _, p := range s.Providers {
		timeout, _ := p.Intervals.Bound(LeftoversName, e2econfig.WaitNoLeak) // It has a default.
		longest = max(longest, timeout)
	}
	return longest
}

func (s Suite) deleteBystanders(ctx context.Context) error {
	for _, cluster := range s.Bystanders {
		if err := cluster.Delete(ctx); err != nil {
			return err
		}
	}
	return nil
}
