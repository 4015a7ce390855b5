package diagnose

import (
	"fmt"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// workloadFacts returns what a look into the workload cluster, if there was one, shows about an object.
func (g *graph) workloadFacts(o *object) []string {
	cluster := g.clusterOf(o)
	if cluster == nil {
		return nil
	}
	workload := g.Workloads[cluster.UID]
	switch {
	case o == cluster && workload.Live && g.isUnreachable(o):
		return []string{"it answers from here, so look at the way to it from the management cluster"}
	case !o.Is("Machine") || len(workload.Nodes) == 0:
		return nil
	case o.Deleting && deletionStage(o) == drainingNode:
		return podsToEvict(workload, o.Node)
	case !o.Deleting && g.stageOf(o) == needsNode:
		return g.unclaimedNodes(workload, o)
	case !o.Deleting && g.stageOf(o) > needsNode && g.stageOf(o) < inService:
		return nodeTroubles(workload, o.Node)
	}
	return nil
}

func podsToEvict(workload timeline.Workload, node string) []string {
	var facts []string
	for _, pod := range workload.Pods {
		switch {
		case pod.Node != node || pod.Stays:
		case pod.Deleting:
			facts = append(facts, "the Pod "+pod.Name+" has been evicted, and has not gone")
		case pod.Budget != "":
			facts = append(facts, "the PodDisruptionBudget "+pod.Budget+" allows no eviction of the Pod "+pod.Name)
		default:
			facts = append(facts, "the Pod "+pod.Name+" is still on its Node")
		}
	}
	return firstFew(facts)
}

// unclaimedNodes looks for the Node that has joined, and that Cluster API cannot match with its Machine.
func (g *graph) unclaimedNodes(workload timeline.Workload, machine *object) []string {
	claimed := map[string]bool{}
	for _, other := range g.machines(machine) {
		claimed[other.Node] = true
	}
	var facts []string
	for _, node := range workload.Nodes {
		switch {
		case claimed[node.Name]:
		case node.ProviderID == "":
			facts = append(facts, "the Node "+node.Name+" has no provider ID, which a cloud controller manager sets")
		case node.ProviderID == machine.ProviderID:
			return []string{"the Node " + node.Name + " has this Machine's provider ID"}
		default:
			facts = append(facts, "the Node "+node.Name+" has the provider ID "+node.ProviderID+", and no Machine")
		}
	}
	if len(facts) == 0 {
		return []string{"no Node has registered for it"}
	}
	return firstFew(facts)
}

func nodeTroubles(workload timeline.Workload, name string) []string {
	var facts []string
	for _, node := range workload.Nodes {
		if node.Name == name && node.Trouble != "" {
			facts = append(facts, "the Node "+name+" is not ready: "+node.Trouble)
		}
	}
	for _, pod := range workload.Pods {
		// Only static pods and those of DaemonSets make a Node what it is.
		if pod.Node == name && pod.Stays && pod.Trouble != "" {
			facts = append(facts, "the Pod "+pod.Name+": "+pod.Trouble)
		}
	}
	return firstFew(facts)
}

func firstFew(facts []string) []string {
	const most = 5
	if len(facts) <= most {
		return facts
	}
	return append(facts[:most], fmt.Sprintf("and %d more", len(facts)-most))
}

// Troubled returns the Clusters of some objects, if they have an endpoint and are not at rest.
func Troubled(snapshot *timeline.Snapshot, uids []string) []timeline.Observed {
	g := newGraph(snapshot)
	asked := map[*object]bool{}
	for _, o := range g.present(uids) {
		asked[g.clusterOf(o)] = true
		if o.Kind == "Namespace" {
			for _, inside := range g.inNamespace[o.Name] {
				asked[inside] = true
			}
		}
	}
	var clusters []timeline.Observed
	for i := range snapshot.Objects {
		if o := &snapshot.Objects[i]; asked[o] && o.Is("Cluster") && o.Endpoint != "" && g.isBusy(o) {
			clusters = append(clusters, *o)
		}
	}
	return clusters
}
