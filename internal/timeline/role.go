package timeline

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// ObjectRoles lists the roles that objects can have.
func ObjectRoles() []chaos.Role {
	return []chaos.Role{
		chaos.Cluster, chaos.Namespace, chaos.Manifest, chaos.InfraCluster, chaos.ControlPlane,
		chaos.MachineDeployment, chaos.MachineSet,
		chaos.Machine, chaos.ControlPlaneMachine, chaos.WorkerMachine, chaos.InfraMachine,
	}
}

// InRole returns the scenario's objects in a role or of a kind, gone or not.
func (s *State) InRole(role chaos.Role) []*Tracked { return s.inRole(s.Namespace, role) }

func (s *State) inRole(namespace string, role chaos.Role) []*Tracked {
	target := ParseTarget(role)
	var found []*Tracked
	for _, o := range s.Objects {
		if role == chaos.Namespace && o.Kind == "Namespace" && o.Name == namespace {
			return []*Tracked{o}
		}
		if o.Namespace != namespace {
			continue
		}
		member := s.member(o, target)
		if member != nil && (target.Name == "" || member.Name == target.Name) {
			found = append(found, member)
		}
	}
	return found
}

// member returns the object that o contributes to a role: itself, one it refers to, or nil.
func (s *State) member(o *Tracked, target Target) *Tracked {
	role := target.Role
	var has bool
	switch {
	case role == "":
		has = target.hasKindOf(o)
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

// MachineSelector tells the role ControlPlaneMachine or WorkerMachine from the other Machines.
func MachineSelector(role chaos.Role) *metav1.LabelSelector {
	requirement := metav1.LabelSelectorRequirement{Key: kube.ControlPlaneLabel, Operator: metav1.LabelSelectorOpExists}
	if role == chaos.WorkerMachine {
		requirement.Operator = metav1.LabelSelectorOpDoesNotExist
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}
}
