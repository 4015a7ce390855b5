package diagnose

import "cmp"

// drainBlocked is a Machine whose Node still has pods to evict.
func drainBlocked() cause {
	return cause{reason: "DrainBlocked", appliesTo: situation.needsOnlyItsController, detect: detectBlockedDrain}
}

func detectBlockedDrain(a *analysis, o *object) []finding {
	if deletionStage(o) != drainingNode {
		return nil
	}
	detail := cmp.Or(o.Condition("Deleting").Message, o.Condition(drainingSucceeded).Message)
	evict := advice(
		"In the workload cluster, let the pods on " + o.Node + " be evicted: look at their disruption budgets.")
	skip := step{
		danger:  risky,
		action:  "Skip the drain of " + o.String() + ".",
		risk:    "its pods die with the machine, whatever their budgets say.",
		command: a.kubectl.on(o, "annotate", "machine.cluster.x-k8s.io/exclude-node-draining=true"),
	}
	return blame(o, "the drain of its Node has not finished: "+detail, evict, skip)
}
