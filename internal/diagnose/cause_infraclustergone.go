package diagnose

import "fmt"

// infraClusterGone is an infrastructure machine that has outlived its infrastructure cluster.
func infraClusterGone() cause {
	return cause{
		reason:    "InfraClusterGone",
		appliesTo: situation.needsOnlyItsController,
		detect:    detectGoneInfraCluster,
		isDue:     afterLag,
	}
}

func detectGoneInfraCluster(a *analysis, o *object) []finding {
	if !a.hasLostInfraCluster(o) {
		return nil
	}
	cluster := a.clusterOf(o)
	infra := cluster.Infrastructure
	message := goneMessage("infrastructure cluster", infra)
	findings := blameLoss(o, message, step{
		danger: mild,
		action: fmt.Sprintf("Create %s %s again from its manifest, if its namespace is not terminating.",
			infra.Kind, infra.Name),
		risk: "the provider may make its network and load balancer anew before it deletes them.",
	})
	if !cluster.Deleting || !a.inTree(cluster) {
		return findings
	}

	// The others will stick in the same way when their turn comes.
	for _, next := range a.infraMachines(o) {
		if next.Deleting || a.inTree(next) {
			continue
		}
		begin := step{
			danger:  lastResort,
			action:  "Begin the deletion of " + next.String() + ", or its controller puts the finalizer back.",
			risk:    "its Node goes with no drain.",
			command: a.kubectl.on(next, "delete", "--wait=false"),
		}
		findings = append(findings, finding{
			object:  next,
			parent:  cluster,
			message: "it will be stuck next: " + message,
			outlook: mayNeverFinish,
			steps:   append([]step{begin}, a.stripFinalizers(next)...),
		})
	}
	return findings
}

// hasLostInfraCluster holds for an infrastructure machine whose infrastructure cluster has gone.
func (g *graph) hasLostInfraCluster(o *object) bool {
	cluster := g.clusterOf(o)
	if cluster == nil {
		return false
	}
	infra := cluster.Infrastructure
	return g.isGone(g.resolve(o, infra), infra) && g.isInfraMachine(o)
}
