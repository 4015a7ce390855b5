package timeline

import "github.com/capsize-e2e/capsize/chaos"

// ObjectRoles lists the roles that objects can have.
func ObjectRoles() []chaos.Role {
	return []chaos.Role{
		chaos.Cluster, chaos.Namespace, chaos.Manifest, chaos.InfraCluster, chaos.ControlPlane,
		chaos.MachineDeployment, chaos.MachineSet,
		chaos.Machine, chaos.ControlPlaneMachine, chaos.WorkerMachine, chaos.InfraMachine,
	}
}

// InRole returns the scenario's objects in a role, gone or not.
func (s *State) InRole(role chaos.Role) []*Tracked { return s.inRole(s.Namespace, role) }

func (s *State) inRole(namespace string, role chaos.Role) []*Tracked {
	var found []*Tracked
	for _, o := range s.Objects {
		if role == chaos.Namespace && o.Kind == "Namespace" && o.Name == namespace {
			return []*Tracked{o}
		}
		if o.Namespace != namespace {
			continue
		}
		if member := s.member(o, role); member != nil {
			found = append(found, member)
		}
	}
	return found
}

// member returns the object that o contributes to a role: itself, one it refers to, or nil.
func (s *State) member(o *Tracked, role chaos.Role) *Tracked {
	var has bool
	switch {
	case role == chaos.InfraCluster && o.Is("Cluster"):
		return s.Resolve(o.Namespace, o.Infrastructure)
	case role == chaos.InfraMachine && o.Is("Machine"):
		return s.Resolve(o.Namespace, o.Infrastructure)
	case role == chaos.ControlPlane && o.Is("Cluster"):
		return s.Resolve(o.Namespace, o.ControlPlane)
	case role == chaos.ControlPlaneMachine:
		has = o.Is("Machine") && o.InControlPlane
	case role == chaos.WorkerMachine:
		has = o.Is("Machine") && !o.InControlPlane
	case role == chaos.Manifest:
		has = s.applied[o.UID]
	default:
		has = o.Is(string(role))
	}
	if !has {
		return nil
	}
	return o
}
