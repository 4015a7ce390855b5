package suitecheck

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// JudgeCrashes answers for the crashes since the baseline that no scenario was blamed for.
func (s Suite) JudgeCrashes(ctx context.Context) check.Judgement {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	all, err := s.Env.Crashes(ctx, s.Baseline.Taken)

	result := check.Judgement{Verdict: check.Pass}
	// Each scenario has said what cannot be seen, and that the management cluster died.
	alreadyReported := errors.Is(err, crashes.ErrUnseen) || s.Died()
	if err != nil && !alreadyReported {
		result.Verdict = check.Inconclusive
		result.Reason = "looking for crashes: " + err.Error()
	}

	unjudged, notes := s.unjudgedCrashes(all)
	result.Notes = notes
	if len(unjudged) == 0 {
		return result
	}
	judgement := check.Crashes(unjudged, s.policyFor(CrashesName))
	result.Notes = append(result.Notes, judgement.Notes...)
	if judgement.Verdict != check.Pass {
		result.Verdict = judgement.Verdict
		result.Reason = judgement.Reason
		result.Violations = judgement.Violations
		result.KnownIssue = judgement.KnownIssue
		result.ProbableIssue = judgement.ProbableIssue
	}
	return result
}

// unjudgedCrashes returns those that the suite must answer for, and notes on those that nothing does.
func (s Suite) unjudgedCrashes(all []timeline.Crash) (unjudged []timeline.Crash, notes []string) {
	for _, crash := range all {
		switch {
		case s.judgedByScenario(crash):
			continue
		case s.causedByForcedCleanup(crash):
			const what = " panicked during a forced clean-up, which is not judged: "
			notes = append(notes, crash.Manager+what+crash.Summary)
		case !s.underTest(crash.Component):
			notes = append(notes, crash.Manager+", which is not under test, crashed: "+crash.Summary)
		default:
			unjudged = append(unjudged, crash)
		}
	}
	slices.Sort(notes)
	return unjudged, slices.Compact(notes)
}

func (s Suite) judgedByScenario(crash timeline.Crash) bool {
	for _, attempt := range s.Attempts {
		if slices.Contains(attempt.Crashes, crash.ID) {
			return true
		}
	}
	return false
}

// causedByForcedCleanup holds for a recovered panic that names a cluster which did not go by itself.
func (s Suite) causedByForcedCleanup(crash timeline.Crash) bool {
	if crash.Exit != "" {
		return false
	}
	for _, attempt := range s.Attempts {
		if attempt.Stranded > 0 && strings.Contains(crash.Log, attempt.Token) {
			return true
		}
	}
	return false
}

func (s Suite) underTest(component string) bool {
	for _, p := range s.Providers {
		if p.Uses(component) {
			return true
		}
	}
	return false
}
