package diagnose

import (
	"cmp"
	"strings"
)

// drainBlocked is a Machine whose Node still has pods to evict.
func drainBlocked() cause {
	return cause{
		reason:    "DrainBlocked",
		appliesTo: situation.needsOnlyItsController,
		detect:    detectBlockedDrain,
		isDue:     isDrainOverdue,
	}
}

func detectBlockedDrain(a *analysis, o *object) []finding {
	if deletionStage(o) != drainingNode {
		return nil
	}
	evict := advice(
		"In the workload cluster, let the pods on "+o.Node+" be evicted: look at their disruption budgets.",
		"a looser budget can take their application down, and "+goesOn)
	skip := step{
		danger:  risky,
		action:  "Skip the drain of " + o.String() + ".",
		risk:    "its pods die with the machine, whatever their budgets say.",
		command: a.kubectl.on(o, "annotate", "machine.cluster.x-k8s.io/exclude-node-draining=true"),
	}
	message := "the drain of its Node has not finished: " + drainDetail(o)
	if !a.mayRetire(o) {
		return blame(o, message, guarded(false, o, skip))
	}
	return blame(o, message, evict, skip)
}

func drainDetail(o *object) string {
	return cmp.Or(o.Condition("Deleting").Message, o.Condition(drainingSucceeded).Message)
}

// isDrainOverdue gives pods time to stop, unless an eviction is refused or no kubelet is there to stop them.
func isDrainOverdue(a *analysis, o *object) bool {
	_, nodeIsDown := firstAbnormal(o, "NodeReady")
	detail := strings.ToLower(drainDetail(o))
	if nodeIsDown || strings.Contains(detail, "cannot evict") || strings.Contains(detail, "failed") {
		return afterStandstill(a, o)
	}
	return a.isOverdue(o.DeletedAt, cloudStep)
}
