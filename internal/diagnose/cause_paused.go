package diagnose

import "github.com/capsize-e2e/capsize/internal/kube"

// paused is an object that is paused, or whose Cluster is.
func paused() cause {
	return cause{
		reason:         "Paused",
		appliesTo:      situation.needsItsController,
		detect:         detectPauses,
		beyondDeletion: true,
	}
}

func detectPauses(a *analysis, o *object) []finding {
	risk := "whoever paused it may be in the middle of a clusterctl move"
	if o.Deleting {
		risk += ", and the deletion then goes on"
	}
	var findings []finding
	for _, holder := range a.pausedBy(o) {
		unpause := step{
			danger:  mild,
			action:  "Unpause " + holder.String() + ".",
			risk:    risk + ".",
			command: a.unpauseCommand(holder),
		}
		findings = append(findings, blame(o, holder.String()+" is paused, so no controller works on it", unpause)...)
	}
	return findings
}

func (a *analysis) unpauseCommand(o *object) []string {
	if !o.Is("Cluster") {
		return a.kubectl.on(o, "annotate", kube.PausedAnnotation+"-")
	}
	const patch = `{"metadata":{"annotations":{"` + kube.PausedAnnotation + `":null}},"spec":{"paused":false}}`
	return a.kubectl.mergePatch(o, patch)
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
