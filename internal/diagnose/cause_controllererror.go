package diagnose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// controllerError is any other error that the object's controller reports.
func controllerError() cause {
	return cause{
		reason:    "ControllerError",
		appliesTo: situation.isNext,
		detect:    detectControllerError,
		isDue:     hasKeptFailing,
		fallback:  true,
	}
}

func detectControllerError(a *analysis, o *object) []finding {
	failure := cmp.Or(currentError(o), errorIn(cmp.Or(a.waitOf(o).condition, abnormalCondition(o))))
	// An error that is too new to be a cause must not hide a wait that is one.
	if failure == "" || (!o.Deleting && !hasKeptFailing(a, o)) {
		return nil
	}
	steps := append(a.readLogs(o), advice("Fix what that error names, and the controller will try again.", resuming(o)))
	if o.Deleting {
		return blame(o, "its controller fails to delete it: "+failure, steps...)
	}
	if machine := a.machineOf(o); machine != nil {
		steps = append(steps, a.undoRollout(machine)...)
	}
	return blame(o, "its controller fails: "+failure, steps...)
}

// idleControllerError is the same for an object whose status shows no wait, in a cluster with no other cause.
func idleControllerError() cause {
	return cause{reason: controllerError().reason, detectOverall: detectIdleControllerErrors}
}

func detectIdleControllerErrors(a *analysis) []finding {
	told := a.clustersWith(func(diagnosis.Cause) bool { return true })
	var findings []finding
	for _, o := range a.visited {
		if !o.Retrying || told[clusterKey(o)] || !a.situationOf(o).isLiving() || a.isBusy(o) {
			continue
		}
		// A template's controller only reports its capacity, which no Machine waits for.
		if strings.HasSuffix(o.Kind, "Template") {
			continue
		}
		// Much fails, and is meant to, until a cluster first answers.
		if cluster := a.clusterOf(o); cluster == nil || isInitialized(cluster) {
			findings = append(findings, detectControllerError(a, o)...)
		}
	}
	return findings
}

// hasKeptFailing tells a lasting error from the many that a healthy cluster logs for a moment.
func hasKeptFailing(a *analysis, o *object) bool {
	return a.isOverdue(latest(o.FailingSince, a.lastProgress(o)), controllerStep)
}

var failureReason = regexp.MustCompile(`Error|Fail|Exhausted|Exceeded|Invalid|Unauthori|Forbidden|Wrong`)

// errorIn leaves out a message that only refers the reader to the logs.
func errorIn(condition timeline.Condition) string {
	// Cluster API gives this reason whenever a Machine has no Node yet.
	isWait := condition.Reason == "InspectionFailed"
	if isWait || !failureReason.MatchString(condition.Reason) || strings.Contains(condition.Message, "logs") {
		return ""
	}
	return condition.Message
}
