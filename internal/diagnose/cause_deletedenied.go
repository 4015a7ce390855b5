package diagnose

import (
	"regexp"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

var refusedDelete = regexp.MustCompile(`denied (the )?request|cannot delete resource`)

// deleteDenied is a dependent that the object's controller has logged that it may not delete.
func deleteDenied() cause {
	return cause{reason: "DeleteDenied", appliesTo: situation.needsItsController, detect: detectDeniedDeletes}
}

// detectDeniedDeletes believes a logged refusal only while its object is still there, and so is what refused.
func detectDeniedDeletes(a *analysis, o *object) []finding {
	if !refusedDelete.MatchString(o.Error) {
		return nil
	}
	lacksRights := strings.Contains(o.Error, "cannot delete resource")
	var findings []finding
	for _, dependent := range a.undeleted(o) {
		if !mentions(o.Error, dependent) {
			continue
		}
		refusers := refusersNamedIn(o.Error, dependent)
		refuserHasGone := len(refusers) == 0 && a.AdmissionsSeen
		if refuserHasGone && !lacksRights {
			continue
		}

		var steps []step
		if lacksRights {
			action := "Give the controller of " + o.Kind + " the right to delete " + dependent.Resource + "."
			steps = append(steps, advice(action, goesOn))
		}
		for _, admission := range refusers {
			steps = append(steps, a.allowDelete(admission)...)
		}
		findings = append(findings, finding{
			object:  dependent,
			parent:  o,
			message: "its deletion is refused: " + o.Error,
			steps:   a.toFinish(dependent, append(steps, a.retryNow(o))...),
		})
	}
	return findings
}

// mentions holds if an error names an object, as the API server would or by its kind.
func mentions(failure string, o *object) bool {
	if strings.Contains(failure, o.Resource+` "`+o.Name+`"`) {
		return true
	}
	return strings.Contains(failure, o.Kind+" ") && strings.Contains(failure, o.Name)
}

// refusersNamedIn returns the webhooks and policies that can refuse an object's deletion, and that an error names.
func refusersNamedIn(failure string, o *object) []timeline.Admission {
	var named []timeline.Admission
	for _, admission := range o.Admissions {
		if admission.Delete && strings.Contains(failure, admission.Name) {
			named = append(named, admission)
		}
	}
	return named
}

func (a *analysis) allowDelete(admission timeline.Admission) []step {
	steps := []step{advice("Ask the owner of "+admission.Name+" to allow the delete.", goesOn)}
	if admission.Resource != timeline.PolicyBindings {
		return steps
	}
	return append(steps, step{
		danger:  risky,
		action:  "Take the policy " + admission.Name + " out of force.",
		risk:    "it then protects nothing, here or elsewhere.",
		command: a.kubectl.command("delete", admission.Resource+"/"+admission.Owner),
	})
}

// retryNow ends a controller's back-off, which grows to over a quarter of an hour.
func (a *analysis) retryNow(o *object) step {
	annotation := "capsize-e2e.github.io/retried=" + a.Taken.UTC().Format(time.RFC3339)
	return step{
		danger:  risky, // It must come after the steps that allow the delete.
		action:  "Then have " + o.String() + " tried again at once.",
		risk:    goesOn,
		command: a.kubectl.on(o, "annotate", "--overwrite", annotation),
	}
}
