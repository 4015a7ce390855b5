package timeline

import (
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
)

// BystanderReady reports whether the bystander cluster is ready.
func (s *State) BystanderReady() bool {
	return slices.ContainsFunc(s.inRole(s.Bystander, chaos.Cluster), s.Ready)
}

// Ready reports whether an object is in service. Conditions follow a fault only after a while, so it
// also goes by what the runner did and by what the inventory lists.
func (s *State) Ready(o *Tracked) bool {
	switch {
	case going(o) || s.behind(o):
		return false
	case o.Is("Machine"):
		return s.machineReady(o)
	case o.Is("Cluster"):
		return s.clusterReady(o)
	}
	return available(o)
}

// LostResource reports whether a Machine had a resource in the inventory, and now has none.
func (s *State) LostResource(o *Tracked) bool {
	backed, ever := s.backed[o.Name]
	return o.Is("Machine") && ever && !backed
}

// behind holds for an object whose status is not yet about its spec. A paused one's never will be.
func (s *State) behind(o *Tracked) bool {
	if !o.Stale || o.Paused {
		return false
	}
	cluster := s.ClusterOf(o)
	return cluster == nil || !cluster.Paused
}

func (s *State) machineReady(m *Tracked) bool {
	if m.harmed || s.LostResource(m) || going(s.Resolve(m.Namespace, m.Infrastructure)) {
		return false
	}
	if slices.ContainsFunc(m.Owners, func(owner Ref) bool { return going(s.byUID[owner.UID]) }) {
		return false
	}
	// Before v1.9, Ready says nothing of the Node.
	if node := m.Condition("NodeHealthy"); node.Type != "" && node.Status != "True" {
		return false
	}
	return m.Node != "" && m.Condition("Ready").Status == "True"
}

// clusterReady takes every Machine that the cluster asks for, since Available alone tolerates missing ones.
func (s *State) clusterReady(c *Tracked) bool {
	infra := s.Resolve(c.Namespace, c.Infrastructure)
	controlPlane := s.Resolve(c.Namespace, c.ControlPlane)
	if !available(c) || going(infra) || going(controlPlane) {
		return false
	}
	if c.Namespace == s.Namespace && s.Shortfall(c) != "" {
		return false
	}
	missing := 0
	for _, o := range s.Objects {
		if o.Gone || o.Namespace != c.Namespace || o.Cluster != c.Name {
			continue
		}
		if o.Is("MachinePool") && !o.Provisioned {
			return false
		}
		if o.Machines > 0 && (going(o) || s.behind(o)) {
			return false
		}
		missing += o.Machines
		if o.Is("Machine") && !o.OwnedByKind("MachinePool") {
			if !s.Ready(o) {
				return false
			}
			missing--
		}
	}
	return missing <= 0
}

// going holds from the moment that a step deletes an object, before the watch shows it.
func going(o *Tracked) bool { return o != nil && (o.Leaving() || o.Deleted) }

func available(o *Tracked) bool {
	for _, conditionType := range []string{"Available", "Ready"} {
		if c := o.Condition(conditionType); c.Type != "" {
			return c.Status == "True"
		}
	}
	return o.Provisioned && !o.Is("Cluster")
}
