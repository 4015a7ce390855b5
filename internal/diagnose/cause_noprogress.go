package diagnose

import (
	"slices"

	"github.com/capsize-e2e/capsize/diagnosis"
)

// noProgress is a long wait in which something always moves, as when each new Machine is remediated in turn.
func noProgress() cause {
	return cause{reason: "NoProgress", detectOverall: detectNoProgress}
}

func detectNoProgress(a *analysis) []finding {
	explained := a.clustersWith(func(diagnosis.Cause) bool { return true })
	var findings []finding
	for _, o := range slices.Backward(a.visited) {
		w := a.waitOf(o)
		if explained[clusterKey(o)] || !w.exists() || a.mustGo[o] || a.holdupOf(o).exists() {
			continue
		}
		since := w.since
		for _, machine := range a.machines(o) {
			if a.isInService(machine) {
				since = latest(since, machine.Transitions["Ready"])
			}
		}
		isOverdue := a.Taken.Sub(since) > max(longestStep, a.patienceWith(o)) && a.isOverdue(since, longestStep)
		if since.IsZero() || !isOverdue {
			continue
		}
		explained[clusterKey(o)] = true
		message := "it waits " + w.what + ", and no Machine has come into service for " + a.elapsed(since).String()
		findings = append(findings, blame(o, message, a.investigate(o)...)...)
	}
	return findings
}
