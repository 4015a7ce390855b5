package diagnose

import "slices"

// A holdup is something outside an object, and outside its parts, that must move before it can.
type holdup struct {
	by []*object
	// why follows the word "but".
	why string
}

func (h holdup) exists() bool { return len(h.by) > 0 }

// holdupOf gives the first that applies. Nothing holds up the parts of a Cluster that is being deleted.
func (g *graph) holdupOf(o *object) holdup {
	cluster := g.livingCluster(o)
	if cluster == nil || cluster == o {
		return holdup{}
	}
	rules := []func(o, cluster *object) holdup{
		g.heldByPause,
		g.heldByConnection,
		g.heldByInfraCluster,
		g.heldByControlPlane,
		g.heldByBootstrap,
		g.heldByPeers,
	}
	if o.Deleting {
		rules = []func(o, cluster *object) holdup{g.deletionHeldByConnection, g.deletionHeldByControlPlane}
	} else if !g.waitOf(o).exists() {
		return holdup{}
	}
	for _, rule := range rules {
		if held := rule(o, cluster); held.exists() {
			return held
		}
	}
	return holdup{}
}

func (g *graph) heldByPause(_, cluster *object) holdup {
	if !cluster.Paused {
		return holdup{}
	}
	return holdup{by: []*object{cluster}, why: "its Cluster is paused"}
}

const cannotBeReached = "the workload cluster cannot be reached"

func (g *graph) heldByConnection(o, cluster *object) holdup {
	needsConnection := makesWorkers(o) || hasMachines(o) || g.isBootstrapConfig(o)
	if o.Is("Machine") {
		needsConnection = g.stageOf(o) >= needsNode
	}
	if !needsConnection || !g.isUnreachable(cluster) {
		return holdup{}
	}
	return holdup{by: []*object{cluster}, why: cannotBeReached}
}

// heldByInfraCluster leaves out a hosted control plane, for which the infrastructure cluster may itself wait.
func (g *graph) heldByInfraCluster(o, cluster *object) holdup {
	needsNetwork := makesWorkers(o) || hasMachines(o) || g.machineOf(o) != nil || o.OwnedByKind("MachinePool")
	if !needsNetwork || cluster.Provisioned || cluster.Infrastructure.Name == "" {
		return holdup{}
	}
	by := g.busyOr(g.findAll(cluster, cluster.Infrastructure), cluster)
	return holdup{by: by, why: "the cluster's infrastructure comes first"}
}

func (g *graph) heldByControlPlane(o, cluster *object) holdup {
	const why = "the control plane comes first"
	machine := g.machineOf(o)
	isWorkers := makesWorkers(o) || o.OwnedByKind("MachinePool") || (machine != nil && !machine.InControlPlane)
	if isWorkers && !isInitialized(cluster) {
		return holdup{by: g.busyOr(g.controlPlaneOf(cluster), cluster), why: why}
	}
	// The preflight checks let no worker be made while the control plane changes.
	if makesWorkers(o) && !slices.ContainsFunc(g.parts(o), g.isBusy) {
		return holdup{by: g.busyOnes(g.controlPlaneOf(cluster)), why: why}
	}
	return holdup{}
}

func (g *graph) heldByBootstrap(o, _ *object) holdup {
	machine := g.machineOf(o)
	if machine == nil || machine == o || g.isBootstrapConfig(o) || g.stageOf(machine) != needsBootstrapData {
		return holdup{}
	}
	return holdup{by: []*object{machine}, why: "its Machine's bootstrap data comes first"}
}

// heldByPeers is for a control plane Machine whose etcd member cannot be inspected while another is down.
func (g *graph) heldByPeers(o, cluster *object) holdup {
	isInDoubt := o.Is("Machine") && g.stageOf(o) == needsReadiness && !isFalse(o, "Ready")
	if !isInDoubt || !o.InControlPlane {
		return holdup{}
	}
	isWorseOff := func(peer *object) bool { return g.stageOf(peer) < needsReadiness || isFalse(peer, "Ready") }
	peers := slices.DeleteFunc(g.controlPlaneMachines(cluster), func(peer *object) bool { return !isWorseOff(peer) })
	return holdup{by: peers, why: "another control plane Machine is not well"}
}

func (g *graph) deletionHeldByConnection(o, cluster *object) holdup {
	// At any other stage the Machine has yet to drain its Node, to look at its volumes or to delete it.
	unconnected := []string{
		"WaitingForPreDrainHook", "WaitingForPreTerminateHook",
		"WaitingForInfrastructureDeletion", "WaitingForBootstrapDeletion", "DeletionCompleted",
	}
	needsConnection := o.Is("Machine") && hasOwnFinalizer(o) && !slices.Contains(unconnected, deletionStage(o))
	if !needsConnection || !g.isUnreachable(cluster) {
		return holdup{}
	}
	return holdup{by: []*object{cluster}, why: cannotBeReached}
}

func (g *graph) deletionHeldByControlPlane(o, cluster *object) holdup {
	controlPlane := g.find(cluster, cluster.ControlPlane)
	isLastHook := len(o.Hooks) > 0 && hasOnlyControlPlaneHooks(o)
	if !isLastHook || !isAtHookStage(o) || controlPlane == nil || controlPlane.Deleting {
		return holdup{}
	}
	why := "its control plane holds it on purpose, until it can safely leave etcd"
	if g.healthyPeers(o) == 0 {
		why += ", and no other control plane Machine is healthy"
	}
	return holdup{by: []*object{controlPlane}, why: why}
}

func (g *graph) busyOnes(objects []*object) []*object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object) bool { return !g.isBusy(o) })
}

// busyOr falls back on the Cluster, which must then either lack the object or have yet to notice it.
func (g *graph) busyOr(objects []*object, cluster *object) []*object {
	if busy := g.busyOnes(objects); len(busy) > 0 {
		return busy
	}
	return []*object{cluster}
}
