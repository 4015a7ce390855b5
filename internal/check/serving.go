package check

import (
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// controlPlaneOf counts a cluster's control plane machines that have come up, and those that should be serving.
func controlPlaneOf(s *timeline.State, cluster string) (members, serving int) {
	for _, m := range timeline.Present(s.InRole(chaos.ControlPlaneMachine)) {
		if m.Cluster != cluster {
			continue
		}
		backing := s.Resolve(m.Namespace, m.Infrastructure)
		if backing == nil || !backing.EverProvisioned {
			continue // It has yet to join etcd.
		}
		members++
		if backing.Provisioned && !backing.Leaving() && !s.LostResource(m) {
			serving++
		}
	}
	return members, serving
}

// hasQuorum holds while etcd should be able to answer.
func hasQuorum(s *timeline.State, cluster string) bool {
	members, serving := controlPlaneOf(s, cluster)
	return 2*serving > members
}

// endpointDoomed holds if what serves some cluster's endpoint is going or has gone.
func endpointDoomed(s *timeline.State) bool {
	for _, role := range []chaos.Role{chaos.Cluster, chaos.InfraCluster, chaos.ControlPlane} {
		if slices.ContainsFunc(s.InRole(role), (*timeline.Tracked).Leaving) {
			return true
		}
	}
	for _, name := range s.Clusters {
		var hadMachines, keepsOne bool
		for _, m := range s.InRole(chaos.ControlPlaneMachine) {
			if m.Cluster == name {
				hadMachines = true
				keepsOne = keepsOne || m.Node != "" && !m.Leaving()
			}
		}
		if _, serving := controlPlaneOf(s, name); hadMachines && (!keepsOne || serving == 0) {
			return true
		}
	}
	return false
}
