package diagnose

import "github.com/capsize-e2e/capsize/internal/timeline"

// suspectedPolicy is a denied delete that can only be guessed at, since there is no log to go by.
func suspectedPolicy() cause {
	return cause{
		reason:    deleteDenied().reason,
		appliesTo: situation.isNextToGo,
		detect:    detectSuspectedPolicies,
		isDue:     afterStandstill,
		fallback:  true,
	}
}

func detectSuspectedPolicies(a *analysis, o *object) []finding {
	if a.LogsSeen {
		return nil
	}
	var findings []finding
	for _, dependent := range a.undeleted(o) {
		for _, policy := range dependent.Admissions {
			if !policy.Delete || policy.Resource != timeline.PolicyBindings {
				continue
			}
			findings = append(findings, finding{
				object:  dependent,
				parent:  o,
				message: "its deletion has not begun, and the admission policy " + policy.Name + " may be refusing it",
				steps:   a.toFinish(dependent, a.allowDelete(policy)...),
			})
		}
	}
	return findings
}
