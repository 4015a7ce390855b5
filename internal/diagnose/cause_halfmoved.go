package diagnose

import (
	"slices"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// halfMoved is a Cluster that clusterctl has paused and has not finished moving, on either management cluster.
func halfMoved() cause {
	return cause{reason: "HalfMoved", appliesTo: situation.isControlled, detect: detectHalfMove, beyondDeletion: true}
}

func detectHalfMove(a *analysis, o *object) []finding {
	cluster := a.clusterOf(o)
	// Its signs are looked for once: at the Cluster, or at the object that leads to it.
	if cluster == nil || (cluster != o && a.inTree(cluster)) {
		return nil
	}
	sign := a.signOfMove(cluster)
	if sign == "" {
		return nil
	}
	steps := []step{look("Explain the Cluster " + cluster.Name + " on the other management cluster too.")}
	if a.isWhole(cluster) {
		unpause := a.unpause(cluster, "if the other runs it too, both act on the same machines and can destroy them")
		unpause.danger = risky
		unpause.action = "Only if the other has no copy that runs, unpause " + cluster.String() +
			". You can then move it again."
		steps = append(steps, unpause)
	} else {
		steps = append(steps, advice(
			"Leave it paused here, and delete none of it. Carry on from the management cluster that has all of it.",
			"none while it is paused. Otherwise its controllers replace what is missing, or destroy the machines."))
	}
	message := "a move has not finished: " + sign
	return []finding{{object: cluster, parent: o, message: message, steps: steps}}
}

// signOfMove returns "" for anything but a Cluster whose pause looks like a move's.
func (g *graph) signOfMove(cluster *object) string {
	if !cluster.Is("Cluster") || !cluster.Paused {
		return ""
	}
	members := g.inCluster[clusterKey(cluster)]
	for _, member := range members {
		if member.ForMove {
			return "clusterctl has copied " + member.String() + ", and has yet to delete it here"
		}
		if slices.Contains(member.Holds, kube.BlockMoveAnnotation) {
			return member.String() + " has the annotation " + kube.BlockMoveAnnotation
		}
	}
	// A copy has the spec that the controllers filled in, and no status.
	isCopy := cluster.Endpoint != "" && !cluster.Provisioned
	hasRunningMachine := slices.ContainsFunc(members, func(o *object) bool { return o.ProviderID != "" })
	if isCopy && (hasRunningMachine || !g.seesAllOf(cluster)) {
		return "this is the copy, which no controller has worked on"
	}
	if cluster.PausedBy == "clusterctl" {
		return "clusterctl paused it"
	}
	if !cluster.Deleting && isInitialized(cluster) && g.hasLostParts(cluster) {
		return "it is paused, and parts of it have gone from here"
	}
	return ""
}

// hasLostParts holds where clusterctl has begun to delete. It starts with what the Machines own.
func (g *graph) hasLostParts(cluster *object) bool {
	if g.isMissing(cluster, cluster.Infrastructure) || g.isMissing(cluster, cluster.ControlPlane) {
		return true
	}
	for _, machine := range g.machines(cluster) {
		lostOne := g.isMissing(machine, machine.Infrastructure) || g.isMissing(machine, machine.Bootstrap)
		if lostOne && !machine.Deleting {
			return true
		}
	}
	for _, pool := range g.pools(cluster) {
		lostOne := g.isMissing(pool, pool.InfraTemplate) || g.isMissing(pool, pool.BootstrapTemplate)
		if lostOne && !pool.Deleting {
			return true
		}
	}
	controlPlane := g.find(cluster, cluster.ControlPlane)
	hadMachines := controlPlane != nil && hasMachines(controlPlane) && g.isListed("Machine")
	return hadMachines && len(g.machinesOwnedBy(controlPlane)) == 0
}

// isWhole holds if the controllers, once unpaused, would find nothing to replace.
func (g *graph) isWhole(cluster *object) bool {
	for _, member := range g.inCluster[clusterKey(cluster)] {
		if member.ForMove || member.Deleting || g.waitForReplicas(member).exists() {
			return false
		}
	}
	return g.isListed("Machine") && g.seesAllOf(cluster) && !g.hasLostParts(cluster)
}
