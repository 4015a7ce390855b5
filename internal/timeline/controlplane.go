package timeline

import "github.com/capsize-e2e/capsize/chaos"

// ControlPlaneMachines returns a cluster's control plane Machines, gone or not.
func (s *State) ControlPlaneMachines(cluster string) []*Tracked {
	var machines []*Tracked
	for _, m := range s.InRole(chaos.ControlPlaneMachine) {
		if m.Cluster == cluster {
			machines = append(machines, m)
		}
	}
	return machines
}

// A ControlPlane counts those of a cluster's control plane Machines that have not gone.
type ControlPlane struct {
	// Machines is all of them, and Destroyed those whose resource has left the inventory.
	Machines, Destroyed int
	// Members is those that have come up, and Serving the members that should be answering.
	Members, Serving int
}

// ControlPlaneOf counts a cluster's control plane Machines.
func (s *State) ControlPlaneOf(cluster string) ControlPlane {
	var counts ControlPlane
	for _, m := range Present(s.ControlPlaneMachines(cluster)) {
		counts.Machines++
		destroyed := s.LostResource(m)
		if destroyed {
			counts.Destroyed++
		}
		infra := s.Resolve(m.Namespace, m.Infrastructure)
		if infra == nil || !infra.EverProvisioned {
			continue // It has yet to join etcd.
		}
		counts.Members++
		if infra.Provisioned && !infra.Leaving() && !destroyed {
			counts.Serving++
		}
	}
	return counts
}

// HasQuorum holds while etcd should be able to answer.
func (c ControlPlane) HasQuorum() bool { return 2*c.Serving > c.Members }

func (c ControlPlane) allDestroyed() bool { return c.Machines > 0 && c.Destroyed == c.Machines }
