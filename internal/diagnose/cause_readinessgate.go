package diagnose

import "slices"

// readinessGate is a Machine whose Node is healthy, and that waits for a condition which someone else must set.
// Another Machine would have the same gate, so none is offered.
func readinessGate() cause {
	return cause{
		reason:    "ReadinessGate",
		appliesTo: situation.isNextToGrow,
		detect:    detectClosedGates,
		isDue:     isGateOverdue,
	}
}

func detectClosedGates(a *analysis, o *object) []finding {
	if !o.Is("Machine") || a.stageOf(o) != needsReadiness {
		return nil
	}
	var findings []finding
	for _, gate := range o.ClosedGates {
		message := "nothing has set the condition " + gate + ", which is one of its readiness gates"
		if condition := o.Condition(gate); condition.Type != "" {
			if o.InControlPlane {
				continue // A control plane reports on its own components by gates.
			}
			message = "its readiness gate is not met: " + condition.String()
		}
		inspect := look("Look at the controller that should set " + gate + ", and at how the gate is spelt.")
		remove := advice("If none should, remove the gate "+gate+" from "+a.authorOf(o)+".",
			"its Machines then count as ready without that check, and a rollout goes on.")
		findings = append(findings, blame(o, message, inspect, remove)...)
	}
	return findings
}

// isGateOverdue gives a gate's controller more time once it is seen to be at work.
func isGateOverdue(a *analysis, o *object) bool {
	isUnreported := func(gate string) bool { return o.Condition(gate).Type == "" }
	if slices.ContainsFunc(o.ClosedGates, isUnreported) {
		return afterUsualTime(a, o)
	}
	return a.isOverdue(a.lastProgress(o), cloudStep)
}

// authorOf names where a Machine's spec comes from.
func (g *graph) authorOf(machine *object) string {
	author := machine
	if owner := g.firstOwner(machine); owner != nil && hasMachines(owner) {
		author = owner
	}
	if owner := g.firstOwner(author); owner != nil && owner.Is("MachineDeployment") {
		author = owner
	}
	if author.InTopology {
		return "its Cluster's topology or ClusterClass"
	}
	return author.String()
}
