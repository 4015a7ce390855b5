package diagnose

import "github.com/capsize-e2e/capsize/internal/timeline"

// stalled is a wait that no other cause fits, and that has lasted longer than is usual.
func stalled() cause {
	return cause{
		reason:    "Stalled",
		appliesTo: situation.isNextToGrow,
		detect:    detectStall,
		isDue:     afterUsualTime,
		fallback:  true,
	}
}

func detectStall(a *analysis, o *object) []finding {
	w := a.waitOf(o)
	message := "it still waits " + w.what
	if !w.since.IsZero() {
		message = "it has waited " + a.elapsed(w.since).String() + " " + w.what
	}
	machine := a.machineOf(o)
	switch {
	case isUntouched(o):
		message += "; no controller has worked on it, so look at their watch filters and namespaces"
	case machine != nil && a.stageOf(machine) == needsNode && !a.hasAnswered(o):
		message += "; the workload cluster has never answered"
	case machine == nil || a.usualTime(machine) == 0:
	case a.stageOf(machine) == needsInfrastructure:
		message += "; other machines here took at most " + a.usualTime(machine).String() + " to be provisioned"
	case a.stageOf(machine) == needsNode || a.stageOf(machine) == needsHealthyNode:
		message += "; other machines here then took at most " + a.usualTime(machine).String() + " to have a Node"
	}
	if detail := detailOf(o, w.condition); detail != "" {
		message += ": " + detail
	}
	return blame(o, message, a.investigate(o)...)
}

// detailOf falls back on a provider's finer conditions, where the one that sums them up has no message.
func detailOf(o *object, summary timeline.Condition) string {
	if summary.Message != "" {
		return summary.Message
	}
	for _, condition := range o.Conditions {
		if condition.Status == "False" && condition.Abnormal() && condition.Type != summary.Type {
			return condition.String()
		}
	}
	return ""
}
