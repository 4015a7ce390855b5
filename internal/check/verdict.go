package check

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The verdicts that a run can earn.
const (
	Pass         = "pass"
	Fail         = "fail"
	Known        = "known"
	Inconclusive = "inconclusive"
)

// waive sets the waived violations aside, and returns the issues that can still be seen to occur.
func (j *Judgement) waive(p policy.Policy) []policy.KnownIssue {
	issues := slices.Clone(p.KnownIssues)
	for _, waiver := range p.Waivers {
		j.Notes = append(j.Notes, fmt.Sprintf("%s is waived: %s", waiver.Invariant, waiver.Reason))
		for _, v := range j.Violations {
			if v.Invariant == waiver.Invariant {
				j.Notes = append(j.Notes, "waived: "+v.String())
			}
		}
		j.Violations = slices.DeleteFunc(j.Violations, func(v Violation) bool {
			return v.Invariant == waiver.Invariant
		})
		issues = slices.DeleteFunc(issues, func(issue policy.KnownIssue) bool {
			return issue.Violation.Invariant == waiver.Invariant
		})
	}
	return issues
}

// decide takes the issues that apply to the scenario, and what its steps did.
func (j *Judgement) decide(issues []policy.KnownIssue, done []string) {
	occurred, unexplained := explainViolations(issues, j.Violations, done)
	for _, v := range j.Violations {
		if v.doubt != "" {
			j.addProblems(fmt.Sprintf("the machine was starved while %s was judged: %s", v.Invariant, v.doubt))
		}
	}
	fatal := slices.IndexFunc(j.problems, func(p timeline.Problem) bool { return p.Fatal })
	certain := slices.IndexFunc(unexplained, func(v Violation) bool { return v.doubt == "" })
	forced := slices.IndexFunc(issues, isForced)
	j.Broken = certain >= 0
	switch {
	case fatal >= 0:
		j.inconclusive(j.problems[fatal].Message)
	case certain >= 0:
		j.fail(unexplained[certain])
	case len(j.problems) > 0:
		j.inconclusive(j.problems[0].Message)
	case len(occurred) > 0:
		j.known(occurred)
	case len(j.gaps) > 0:
		j.inconclusive(j.gaps[0])
	case forced >= 0:
		j.Verdict = Fail
		j.Reason = fmt.Sprintf("known issue %s did not occur although its conditions were met: remove this entry",
			issues[forced].ID)
	default:
		j.Verdict = Pass
	}
	j.Notes = uniqueBy(j.Notes, func(note string) string { return note })
}

// isForced holds for an issue that the scenario is sure to meet.
func isForced(issue policy.KnownIssue) bool { return !issue.Racy }

func (j *Judgement) inconclusive(reason string) {
	j.Verdict = Inconclusive
	j.Reason = reason
}

// fail puts the violation that decided the verdict first, and drops those that are in doubt.
func (j *Judgement) fail(first Violation) {
	j.Verdict = Fail
	j.Reason = first.String()
	others := slices.DeleteFunc(j.Violations, func(v Violation) bool { return v.doubt != "" || v == first })
	j.Violations = append([]Violation{first}, others...)
	for _, p := range j.problems {
		j.Notes = append(j.Notes, p.Message)
	}
}

// known names the issue that the scenario forces, if that is among those that occurred.
func (j *Judgement) known(occurred []policy.KnownIssue) {
	named := max(slices.IndexFunc(occurred, isForced), 0)
	j.Verdict = Known
	j.KnownIssue = &occurred[named]
	j.Reason = j.KnownIssue.ID
	for i, issue := range occurred {
		if i != named {
			j.Notes = append(j.Notes, "it also met the known issue "+issue.ID)
		}
	}
}

// uniqueBy keeps the first item for each key.
func uniqueBy[T any](items []T, key func(T) string) []T {
	seen := map[string]bool{}
	var unique []T
	for _, item := range items {
		if !seen[key(item)] {
			seen[key(item)] = true
			unique = append(unique, item)
		}
	}
	return unique
}
