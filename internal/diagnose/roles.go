package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// livingCluster returns an object's Cluster, or nil if that is not there or is being deleted.
func (g *graph) livingCluster(o *object) *object {
	if cluster := g.clusterOf(o); cluster != nil && !cluster.Leaving() {
		return cluster
	}
	return nil
}

func (g *graph) isControlPlane(o *object) bool {
	cluster := g.referrer[o]
	return cluster != nil && g.resolve(cluster, cluster.ControlPlane) == o
}

func (g *graph) isBootstrapConfig(o *object) bool {
	machine := g.referrer[o]
	return machine != nil && g.resolve(machine, machine.Bootstrap) == o
}

// isInfrastructure holds for an infrastructure cluster or an infrastructure machine.
func (g *graph) isInfrastructure(o *object) bool {
	referrer := g.referrer[o]
	return referrer != nil && g.resolve(referrer, referrer.Infrastructure) == o
}

func makesWorkers(o *object) bool {
	return o.Is("MachineDeployment") || o.Is("MachineSet") || o.Is("MachinePool")
}

// hasMachines holds for what has a Machine for each replica. A pool or a hosted control plane need have none.
func hasMachines(o *object) bool { return o.InfraTemplate.Name != "" && !o.Is("MachinePool") }

// machinesOwnedBy includes those of a MachineDeployment's MachineSets.
func (g *graph) machinesOwnedBy(o *object) []*object {
	var machines []*object
	for _, owned := range g.owned[o.UID] {
		switch {
		case owned.Is("Machine"):
			machines = append(machines, owned)
		case owned.Is("MachineSet") && o.Is("MachineDeployment"):
			machines = append(machines, g.machinesOwnedBy(owned)...)
		}
	}
	return machines
}

// controlPlaneMachines returns those of an object's cluster.
func (g *graph) controlPlaneMachines(o *object) []*object {
	return slices.DeleteFunc(g.machines(o), func(machine *object) bool { return !machine.InControlPlane })
}

// pools returns the MachinePools of an object's cluster. A pool's templates are no templates, but its own parts.
func (g *graph) pools(o *object) []*object {
	return slices.DeleteFunc(slices.Clone(g.inCluster[clusterKey(o)]), func(other *object) bool {
		return !other.Is("MachinePool")
	})
}

// controlPlaneOf returns a Cluster's control plane or, if it refers to none, its control plane Machines.
func (g *graph) controlPlaneOf(cluster *object) []*object {
	if cluster.ControlPlane.Name == "" {
		return g.controlPlaneMachines(cluster)
	}
	return g.findAll(cluster, cluster.ControlPlane)
}

// machineOf returns the Machine that an object is, or is a part of, or nil.
func (g *graph) machineOf(o *object) *object {
	const mostOwners = 4
	for range mostOwners + 1 {
		if o == nil || o.Is("Machine") {
			return o
		}
		o = cmp.Or(g.referrer[o], g.firstOwner(o))
	}
	return nil
}

// parts returns what must be well for an object to be.
func (g *graph) parts(o *object) []*object {
	var candidates []*object
	switch {
	case o.Kind == "Namespace":
		candidates = g.withoutOwner(g.inNamespace[o.Name])
	case o.Is("Cluster"):
		candidates = slices.Concat(g.foundations(o), g.dependents(o), g.withoutOwner(g.inCluster[clusterKey(o)]))
	default:
		candidates = append(g.findAll(o, o.Bootstrap), g.dependents(o)...)
	}
	seen := map[*object]bool{o: true}
	var parts []*object
	for _, candidate := range candidates {
		// What another object refers to is that one's part, even before it has been adopted.
		isAnothers := g.referrer[candidate] != nil && g.referrer[candidate] != o
		if !seen[candidate] && !isAnothers {
			seen[candidate] = true
			parts = append(parts, candidate)
		}
	}
	return parts
}

// foundations returns the parts of a Cluster that its workers rest on.
func (g *graph) foundations(cluster *object) []*object {
	return append(g.findAll(cluster, cluster.Class, cluster.Infrastructure), g.controlPlaneOf(cluster)...)
}

// withoutOwner picks those of Cluster API's objects, and those that are being deleted, that no owner leads to.
func (g *graph) withoutOwner(objects []*object) []*object {
	var picked []*object
	for _, o := range objects {
		owner := g.firstOwner(o)
		counts := o.Deleting || (isClusterAPIs(o) && o.Cluster != "")
		// A Cluster may belong to a platform's own object, which leads nowhere.
		if counts && (owner == nil || owner.Gone || o.Is("Cluster")) {
			picked = append(picked, o)
		}
	}
	g.sortByDepth(picked)
	return picked
}

func isClusterAPIs(o *object) bool { return strings.HasSuffix(o.Group, kube.CoreGroup) }

// isListed holds for a kind of Cluster API's own of which the snapshot has every object.
func (g *graph) isListed(kind string) bool { return slices.Contains(g.Listed, kind+"."+kube.CoreGroup) }
