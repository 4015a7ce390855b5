package check

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func (v Violation) matches(p policy.Pattern) bool {
	switch {
	case v.Invariant != p.Invariant || v.Reason != p.Reason:
		return false
	case p.Kind != "*" && p.Kind != v.Kind:
		return false
	case p.Cause != "" && p.Cause != v.Cause:
		return false
	}
	return strings.Contains(v.Message+"\n"+v.logged, p.Mentions)
}

// isRootOf keeps one component's issue from excusing the crash of another.
func (v Violation) isRootOf(issue policy.KnownIssue) bool {
	return v.matches(issue.Violation) && (v.component == "" || v.component == issue.Component)
}

// explainViolations returns the issues that occurred, and the violations that follow from none of them.
// The same violation in a later window, after a workaround, does not follow.
func explainViolations(
	issues []policy.KnownIssue, violations []Violation, done []string,
) (occurred []policy.KnownIssue, unexplained []Violation) {
	unexplained = slices.Clone(violations)
	for _, issue := range issues {
		first := slices.IndexFunc(unexplained, func(v Violation) bool { return v.isRootOf(issue) })
		if first < 0 || !issue.Follows(done) {
			continue
		}
		occurred = append(occurred, issue)
		window := unexplained[first].window
		unexplained = slices.DeleteFunc(unexplained, func(v Violation) bool {
			if v.isRootOf(issue) {
				return v.window == window
			}
			return slices.ContainsFunc(issue.Consequences, v.matches)
		})
	}
	return occurred, unexplained
}

// stepsDone words what the planned steps did. The teardown that ends every scenario is no part of it.
func stepsDone(t *timeline.Timeline) []string {
	var done []string
	inStep := false
	for _, e := range t.Events {
		switch {
		case e.Step != nil:
			inStep = !e.Step.Done
		case e.Problem != nil:
			inStep = false
		case e.Action != nil && e.Action.Done() != "" && inStep:
			done = append(done, e.Action.Done())
		}
	}
	return done
}
