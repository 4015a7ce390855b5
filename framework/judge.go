package framework

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// judgeOutcome judges a job's timeline, and adds the notes on what came after it.
func judgeOutcome(outcome runner.Outcome, folder string) Result {
	result := judgeTimeline(outcome.Timeline, folder)
	result.Notes = append(result.Notes, outcome.Notes...)
	return result
}

func judgeTimeline(t *timeline.Timeline, folder string) Result {
	result := resultOf(check.Judge(t))
	result.Scenario = t.Scenario
	result.Provider = t.Provider
	result.Seconds = seconds(t.Duration())
	result.Repeat = t.Repeat
	result.Folder = folder
	for _, e := range t.Events {
		if e.Action != nil && e.Action.Verb == timeline.Injected {
			result.Faults = append(result.Faults, Injection{Fault: e.Action.Subject, AtSeconds: seconds(e.At)})
		}
	}
	return result
}

// suiteResultOf returns a result that is the whole suite's, and no one provider's.
func suiteResultOf(name string, j check.Judgement) Result {
	result := resultOf(j)
	result.Scenario = name
	result.Provider = "all"
	return result
}

func resultOf(j check.Judgement) Result {
	result := Result{
		Verdict:    Verdict(j.Verdict),
		Reason:     j.Reason,
		Violations: violationsOf(j.Violations),
		Diagnosis:  j.Diagnosis,
		Notes:      j.Notes,
	}
	for _, m := range j.Measurements {
		result.Measurements = append(result.Measurements, Measurement{
			Invariant:    m.Invariant,
			Of:           m.Of,
			Seconds:      seconds(m.Took),
			BoundSeconds: seconds(m.Bound),
			Met:          m.Met,
		})
	}
	for _, o := range j.Outages {
		result.Outages = append(result.Outages, Outage{
			Address:        o.Address,
			AtSeconds:      seconds(o.From),
			Seconds:        seconds(o.Length),
			Recovered:      o.Recovered,
			AddressChanged: o.AddressChanged,
		})
	}
	result.KnownIssue = knownIssueOf(j.KnownIssue)
	result.ProbableIssue = knownIssueOf(j.ProbableIssue)
	return result
}

func knownIssueOf(issue *policy.KnownIssue) *KnownIssue {
	if issue == nil {
		return nil
	}
	return &KnownIssue{ID: issue.ID, Link: issue.Link, Workaround: issue.Workaround}
}

func violationsOf(found []check.Violation) []Violation {
	violations := []Violation{} // An empty list in JSON, not null.
	for _, v := range found {
		message := v.Message
		if v.Cause != "" {
			// This shows the word that a known issue would name.
			message += " (cause: " + v.Cause + ")"
		}
		violations = append(violations, Violation{
			Invariant: v.Invariant,
			Object:    v.Object,
			Kind:      v.Kind,
			Reason:    v.Reason,
			Message:   message,
			That:      v.That,
		})
	}
	return violations
}

// withLate fails a result for the leaks that showed only after its record had closed.
func (r Result) withLate(late []Violation) Result {
	if len(late) == 0 {
		return r
	}
	if r.Verdict != Fail || r.ProbableIssue != nil {
		r.Verdict = Fail
		r.Reason = fmt.Sprintf("%s: %s: %s", late[0].Invariant, late[0].Object, late[0].Message)
		r.KnownIssue = nil
		r.ProbableIssue = nil
	}
	r.Violations = slices.Concat(r.Violations, late)
	return r
}

// seconds rounds to a tenth.
func seconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Millisecond).Milliseconds()) / 1000
}
