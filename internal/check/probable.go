package check

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/policy"
)

// nameProbableIssue looks for a failure among the issues that nobody has measured on the version that runs.
// The verdict stays, since a new release may have a new bug with the same symptom.
func (j *Judgement) nameProbableIssue(p policy.Policy, issues []policy.KnownIssue, done []string) {
	if j.Verdict != Fail {
		return
	}
	_, unexplained := explainViolations(issues, j.Violations, done)
	var candidates []policy.KnownIssue
	for _, unmeasured := range p.Unmeasured {
		candidates = append(candidates, unmeasured.KnownIssue)
	}
	likely, rest := explainViolations(candidates, unexplained, done)
	for i, issue := range likely {
		at := slices.IndexFunc(p.Unmeasured, func(u policy.Unmeasured) bool { return u.ID == issue.ID })
		guess := describeUnmeasured(p.Unmeasured[at])
		if i > 0 || len(rest) > 0 {
			j.Notes = append(j.Notes, "part of this is "+guess)
			continue
		}
		j.ProbableIssue = &likely[i]
		j.Reason = guess + ": " + j.Reason
	}
}

func describeUnmeasured(issue policy.Unmeasured) string {
	if issue.Running == "" {
		return fmt.Sprintf("probably %s, though the version of %s is not known", issue.ID, issue.Component)
	}
	return fmt.Sprintf("probably %s, which has not been measured on %s %s", issue.ID, issue.Component, issue.Running)
}
