package diagnose

import "github.com/capsize-e2e/capsize/internal/kube"

// paused is an object that is paused, or whose Cluster is.
func paused() cause {
	return cause{
		reason:         "Paused",
		appliesTo:      situation.isControlled,
		detect:         detectPauses,
		beyondDeletion: true,
	}
}

func detectPauses(a *analysis, o *object) []finding {
	var findings []finding
	for _, holder := range a.pausedBy(o) {
		if a.signOfMove(holder) != "" {
			continue
		}
		found := finding{object: o, message: holder.String() + " is paused, so no controller works on it"}
		// One pause is one cause, however many objects feel it.
		if a.situationOf(o).isLiving() {
			found = finding{object: holder, parent: o, message: a.describePause(holder)}
		}
		found.steps = []step{a.unpause(holder, "whoever paused it may be in the middle of a clusterctl move")}
		if pausesOnlyRollouts(holder) {
			if o.Deleting {
				continue
			}
			found.message = "its rollouts are paused by spec.paused, so no change to its template replaces a Machine"
			found.steps = []step{a.unpause(holder, "someone meant to hold a rollout")}
		}
		findings = append(findings, found)
	}
	return findings
}

// pausesOnlyRollouts holds for a MachineDeployment's spec.paused. Unlike the annotation, it stops no controller.
func pausesOnlyRollouts(o *object) bool {
	return o.Is("MachineDeployment") && o.SpecPaused && !isTrue(o, "Paused")
}

func (g *graph) describePause(o *object) string {
	message := o.String() + " is paused"
	if isTrue(o, "Paused") && !o.Transitions["Paused"].IsZero() {
		message = o.String() + " has been paused for " + g.elapsed(o.Transitions["Paused"]).String()
	}
	return message + ", so no controller works on it, and its conditions may be out of date"
}

func (a *analysis) unpause(o *object, risk string) step {
	if doomed := a.controlPlaneMachineSavedBy(o); doomed != nil {
		return step{
			danger: risky,
			action: "Leave " + o.String() + " paused until you have backed up etcd, " +
				"and seen its other members healthy.",
			risk: "none in waiting. Once unpaused, " + doomed.String() + " is destroyed, " +
				"and etcd could lose its quorum.",
		}
	}
	command := a.kubectl.on(o, "annotate", kube.PausedAnnotation+"-")
	if o.Is("Cluster") || o.SpecPaused {
		const patch = `{"metadata":{"annotations":{"` + kube.PausedAnnotation + `":null}},"spec":{"paused":false}}`
		command = a.kubectl.mergePatch(o, patch)
	}
	return step{danger: mild, action: "Unpause " + o.String() + ".", risk: risk + "; " + resuming(o), command: command}
}

// pausedBy returns those of an object and its Cluster that are paused.
func (g *graph) pausedBy(o *object) []*object {
	var holders []*object
	if o.Paused {
		holders = append(holders, o)
	}
	if cluster := g.clusterOf(o); cluster != nil && cluster != o && cluster.Paused {
		holders = append(holders, cluster)
	}
	return holders
}

// controlPlaneMachineSavedBy returns a machine that etcd may need, and whose deletion only a pause holds back, or nil.
func (g *graph) controlPlaneMachineSavedBy(holder *object) *object {
	held := []*object{holder}
	if holder.Is("Cluster") {
		held = g.inCluster[clusterKey(holder)]
	}
	for _, o := range held {
		if o.Deleting && !g.mayFinish(o) {
			return o
		}
	}
	return nil
}
