package diagnose

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/diagnosis"
)

const remoteConnectionProbe = "RemoteConnectionProbe"

// workloadUnreachable is a workload cluster that Cluster API cannot reach, for no reason that its objects show.
func workloadUnreachable() cause {
	return cause{reason: "WorkloadUnreachable", detectOverall: detectUnreachableWorkloads}
}

func detectUnreachableWorkloads(a *analysis) []finding {
	var findings []finding
	for _, o := range a.visited {
		if !o.Is("Cluster") || !a.situationOf(o).isLiving() || !a.isUnreachable(o) || a.hasCause(o) {
			continue
		}
		// A cluster that has just come up may take a while to answer, as when its name must reach DNS.
		isStarting := !a.hasAnswered(o) && !a.isOverdue(o.Transitions["ControlPlaneInitialized"], cloudStep)
		if isStarting || slices.ContainsFunc(a.foundations(o), a.hasCauseBelow) {
			continue
		}
		message := "Cluster API cannot reach " + o.Endpoint + ": " + o.Condition(remoteConnectionProbe).Message
		steps := append(a.readLogs(o), look("Look at the load balancer of "+o.Endpoint+", at the way to it from the "+
			"management cluster, and at the Secret "+o.Name+"-kubeconfig."))
		findings = append(findings, blame(o, message, steps...)...)
	}
	return findings
}

func (a *analysis) hasCauseBelow(o *object) bool {
	return a.inTree(o) && len(diagnosis.Diagnosis{Trees: []*diagnosis.Node{a.nodes[o]}}.Roots()) > 0
}

// isUnreachable does not hold before the control plane is up, when the probe fails as a matter of course.
func (g *graph) isUnreachable(cluster *object) bool {
	return isFalse(cluster, remoteConnectionProbe) && isInitialized(cluster)
}

// hasAnswered holds if Cluster API has ever reached an object's workload cluster.
func (g *graph) hasAnswered(o *object) bool {
	cluster := g.clusterOf(o)
	if cluster == nil || isTrue(cluster, remoteConnectionProbe) {
		return true
	}
	hasNode := slices.ContainsFunc(g.machines(o), func(machine *object) bool { return machine.Node != "" })
	return hasNode || strings.Contains(cluster.Condition(remoteConnectionProbe).Message, "last succeeded")
}

func (g *graph) hasLostConnection(o *object) bool {
	cluster := g.livingCluster(o)
	return cluster != nil && g.isUnreachable(cluster) && g.hasAnswered(o)
}
