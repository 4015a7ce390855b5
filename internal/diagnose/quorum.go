package diagnose

// healthyPeers counts the other control plane Machines that are in service.
func (g *graph) healthyPeers(machine *object) int {
	healthy := 0
	for _, peer := range g.controlPlaneMachines(machine) {
		if peer != machine && g.isInService(peer) {
			healthy++
		}
	}
	return healthy
}

// mayLose holds unless an object is, or is part of, a Machine without which etcd could lose its quorum.
// It assumes that the Machine's member stays in etcd's list.
func (g *graph) mayLose(o *object) bool { return g.keepsQuorum(o, 0) }

// mayRetire is mayLose for a step that leaves the control plane's hook, which takes the member out of the list.
func (g *graph) mayRetire(o *object) bool {
	if machine := g.machineOf(o); machine == nil || !isGuardedByControlPlane(machine) {
		return g.mayLose(o)
	}
	return g.keepsQuorum(o, 1)
}

// mayFinish holds unless a deletion that goes on by itself could cost etcd its quorum.
func (g *graph) mayFinish(o *object) bool {
	machine := g.machineOf(o)
	switch {
	case machine == nil || (machine != o && !g.isInfrastructure(o)):
		return true
	case machine == o && isGuardedByControlPlane(machine):
		return true
	case deletionStage(machine) == "WaitingForInfrastructureDeletion":
		return g.keepsQuorum(o, 1) // Its control plane has let it go.
	}
	return g.mayLose(o)
}

// toFinish returns steps that let a deletion go on only if that is safe.
func (g *graph) toFinish(o *object, steps ...step) []step {
	if g.mayFinish(o) {
		return steps
	}
	return []step{guarded(false, o, step{})}
}

func (g *graph) keepsQuorum(o *object, membersRemoved int) bool {
	machine := g.machineOf(o)
	if !o.InControlPlane && (machine == nil || !machine.InControlPlane) {
		return true
	}
	cluster := g.clusterOf(o)
	if g.hasLostCluster(o) || (cluster != nil && cluster.Deleting) {
		return true
	}
	// The conditions of a cluster that is paused or out of reach may be old.
	if cluster == nil || cluster.Paused || g.isUnreachable(cluster) {
		return false
	}
	if machine == nil {
		return g.healthyPeers(o) > (len(g.controlPlaneMachines(o))+1)/2
	}
	members := len(g.controlPlaneMachines(machine)) - membersRemoved
	return g.healthyPeers(machine) > members/2
}

// guarded returns a step that hastens a machine's end only if it is safe, and else says why there is none.
func guarded(safe bool, o *object, s step) step {
	if safe {
		return s
	}
	return step{
		danger: risky,
		action: "Do not force " + o.String() + " to go until the rest of the control plane is healthy.",
		risk:   "none in waiting. Without it etcd could lose its quorum.",
	}
}
