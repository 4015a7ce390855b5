package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A wait is what an object that is not being deleted has yet to get. It is zero if the object lacks nothing.
type wait struct {
	// what follows the word "waits".
	what  string
	since time.Time
	// condition says most about it.
	condition timeline.Condition
}

func (w wait) exists() bool { return w.what != "" }

// waitOn returns a wait if one of some conditions is abnormal.
func waitOn(o *object, what string, conditionTypes ...string) wait {
	condition, found := firstAbnormal(o, conditionTypes...)
	if !found {
		return wait{}
	}
	return wait{what: what, since: o.Transitions[condition.Type], condition: condition}
}

// waitSince returns a wait whatever the conditions say.
func waitSince(o *object, what string, since time.Time, conditionTypes ...string) wait {
	condition, _ := firstAbnormal(o, conditionTypes...)
	return wait{what: what, since: latest(o.CreatedAt, since), condition: condition}
}

// waitOf goes by an object's role in the contract.
func (g *graph) waitOf(o *object) wait {
	switch {
	case o.Deleting:
		return wait{}
	case o.Is("Cluster"):
		return g.waitOfCluster(o)
	case o.Is("Machine"):
		return g.waitOfMachine(o)
	case o.Is("ClusterClass"):
		return waitOn(o, "for its variables to be reconciled", "VariablesReady", "VariablesReconciled")
	case o.Kind == "ClusterResourceSet":
		return waitOn(o, "for its resources to be applied", "ResourcesApplied")
	case makesWorkers(o) || g.isControlPlane(o):
		return g.waitOfOwner(o)
	case g.isBootstrapConfig(o):
		return g.waitOfBootstrapConfig(o)
	case g.isInfrastructure(o):
		return g.waitOfInfrastructure(o)
	case o.Group == kube.IPAMGroup && o.Kind == "IPAddressClaim" && !o.Allocated:
		return waitSince(o, "for an address from "+o.Pool.Kind+" "+o.Pool.Name, o.CreatedAt, "Ready")
	}
	return waitOn(o, "to be ready", "Ready")
}

func (g *graph) waitOfCluster(o *object) wait {
	switch {
	case len(o.Conditions) == 0:
		return waitSince(o, "to be provisioned", o.CreatedAt)
	case g.isUnreachable(o):
		return waitOn(o, "for the workload cluster, which cannot be reached", remoteConnectionProbe)
	}
	return cmp.Or(
		waitOn(o, "for its topology to be reconciled", topologyReconciled),
		waitOn(o, "to be available", "Available", "Ready"),
		waitForController(o),
	)
}

const topologyReconciled = "TopologyReconciled"

func waitForController(o *object) wait {
	// A paused object's status stays behind on purpose.
	if !o.Stale || o.Paused {
		return wait{}
	}
	return waitSince(o, "for its controller to act on its latest change", o.EditedAt)
}

// waitOfOwner is for a control plane, a MachineDeployment, a MachineSet or a MachinePool.
func (g *graph) waitOfOwner(o *object) wait {
	return cmp.Or(
		waitOn(o, "for its rollout to finish", "RollingOut", "MachinesSpecUpToDate"),
		g.waitForReplicas(o),
		waitOn(o, "to scale", "ScalingUp", "ScalingDown"),
		waitOn(o, "for a Machine to be remediated", "Remediating"),
		waitOn(o, "to be available", "Available", "Ready"),
		waitOn(o, "to be healthy", "CertificatesAvailable", "EtcdClusterHealthy", "ControlPlaneComponentsHealthy"),
		g.waitToProvision(o),
		waitOn(o, "for its Nodes to be ready", "ReplicasReady"),
		waitForHostedUpgrade(o),
		waitForController(o),
	)
}

// waitForReplicas counts for itself, since the conditions stand still in a pause.
func (g *graph) waitForReplicas(o *object) wait {
	canCount := g.isListed("Machine") && (g.isListed("MachineSet") || !o.Is("MachineDeployment"))
	if !hasMachines(o) || o.Replicas == nil || !canCount {
		return wait{}
	}
	machines := g.machinesOwnedBy(o)
	if len(machines) != *o.Replicas {
		what := fmt.Sprintf("to scale from %d to %d", len(machines), *o.Replicas)
		if scaling := waitOn(o, what, "ScalingUp", "ScalingDown"); scaling.exists() {
			return scaling
		}
		since := latest(o.EditedAt, lastChange(o))
		for _, machine := range machines {
			since = latest(since, machine.CreatedAt, machine.DeletedAt)
		}
		return waitSince(o, what, since)
	}
	for _, machine := range machines {
		if machine.Deleting {
			return waitSince(o, "to replace the Machine "+machine.Name, machine.DeletedAt)
		}
	}
	return wait{}
}

func (g *graph) waitToProvision(o *object) wait {
	switch {
	case o.Is("MachinePool") && !o.Provisioned:
		return waitSince(o, "for its Nodes", o.EditedAt)
	case g.isControlPlane(o) && !isInitialized(g.referrer[o]):
		return waitSince(o, "to be initialized", o.CreatedAt)
	}
	return wait{}
}

// waitForHostedUpgrade is for a control plane with no Machines, which may stay ready throughout.
func waitForHostedUpgrade(o *object) wait {
	// A generic version leaves out a vendor's suffix.
	wanted, wantedErr := version.ParseGeneric(o.Object.Version)
	running, runningErr := version.ParseGeneric(o.Running)
	if hasMachines(o) || makesWorkers(o) || wantedErr != nil || runningErr != nil || running.AtLeast(wanted) {
		return wait{}
	}
	return waitSince(o, "to go from "+o.Running+" to "+o.Object.Version, o.EditedAt)
}

func isInitialized(cluster *object) bool { return isTrue(cluster, "ControlPlaneInitialized") }

func (g *graph) waitOfBootstrapConfig(o *object) wait {
	if g.stageOf(g.referrer[o]) != needsBootstrapData {
		return wait{}
	}
	return waitSince(o, "for its bootstrap data to be made", o.CreatedAt, "Ready")
}

func (g *graph) waitOfInfrastructure(o *object) wait {
	var origin string
	if o.ClonedFrom != "" {
		origin = ", as made from the template " + o.ClonedFrom
	}
	if !o.Provisioned {
		return waitSince(o, "to be provisioned"+origin, o.CreatedAt, "Ready")
	}
	return waitOn(o, "to be ready"+origin, "Ready")
}

// isBusy holds if an object, or any part of it, is not at rest.
func (g *graph) isBusy(o *object) bool {
	if busy, known := g.busy[o]; known {
		return busy
	}
	g.busy[o] = false // Owners can form a cycle.
	g.busy[o] = o.Deleting || o.Paused || g.waitOf(o).exists() || slices.ContainsFunc(g.parts(o), g.isBusy)
	return g.busy[o]
}

// isNext holds for an object that waits for no other, so that the next move is its own controller's.
func (g *graph) isNext(o *object) bool {
	if !g.waitOf(o).exists() || g.holdupOf(o).exists() {
		return false
	}
	for _, part := range g.parts(o) {
		if g.isBusy(part) && !slices.Contains(g.holdupOf(part).by, o) {
			return false
		}
	}
	return true
}
