package diagnose

import "github.com/capsize-e2e/capsize/internal/kube"

// unexplained is an object that no other cause fits. It says what was ruled out.
func unexplained() cause {
	return cause{
		reason:    "Unexplained",
		appliesTo: situation.isNextToGo,
		detect:    detectUnexplained,
		isDue:     isDeletionOverdue,
		fallback:  true,
	}
}

// isDeletionOverdue gives a cloud longer than Cluster API's own controllers, which have only objects to delete.
func isDeletionOverdue(a *analysis, o *object) bool {
	if o.Group == kube.CoreGroup {
		return afterStandstill(a, o)
	}
	return a.isOverdue(latest(o.DeletedAt, lastChange(o)), cloudStep) || a.isOverdue(o.DeletedAt, longestStep)
}

func detectUnexplained(a *analysis, o *object) []finding {
	return []finding{{object: o, message: "no cause was found", steps: a.readLogs(o), ruledOut: a.ruledOut(o)}}
}

// ruledOut lists only the causes that the snapshot would have shown.
func (g *graph) ruledOut(o *object) []string {
	listedAll := len(g.Unlisted) == 0
	knowsControllers := len(g.controllersOf(o)) > 0

	ruledOut := []string{"a pause, a hook or a foreign finalizer", "a kind with no CRD", "a blocked drain or volume"}
	if listedAll {
		ruledOut = append(ruledOut, "a dependent that is still being deleted")
	}
	if listedAll && len(g.Listed) > 0 {
		ruledOut = append(ruledOut, "a missing owner, infrastructure cluster or Secret")
	}
	if knowsControllers {
		ruledOut = append(ruledOut, "a controller that is not running")
	}
	if g.AdmissionsSeen {
		ruledOut = append(ruledOut, "a webhook with no endpoint")
	}
	if knowsControllers && g.LogsSeen {
		ruledOut = append(ruledOut, "a denied delete or any other logged error")
	}
	return ruledOut
}
