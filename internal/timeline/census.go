package timeline

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
)

// A Census is what a workload cluster itself says that it is made of.
type Census struct {
	Cluster string `json:"cluster"`
	// Kubelets maps each Node to its version.
	Kubelets map[string]string `json:"kubelets,omitempty"`
	// Members names etcd's, in order. NoEtcd is set instead if this cluster does not let them be listed, and says why.
	Members []string      `json:"members,omitempty"`
	NoEtcd  string        `json:"noEtcd,omitempty"`
	Error   string        `json:"error,omitempty"`
	Began   time.Duration `json:"began,omitempty"`
}

// ShowsNoVersions holds for Nodes that are simulated without kubelets, as CAPD's in-memory ones are before v1.14.
func (c Census) ShowsNoVersions() bool {
	for _, version := range c.Kubelets {
		if version != "" {
			return false
		}
	}
	return len(c.Kubelets) > 0
}

// WantsCensus holds while the clusters seem ready, and a census has yet to bear that out.
func (s *State) WantsCensus() bool {
	return s.needsCensus && s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}) && !s.censusAgrees()
}

func (s *State) censusAgrees() bool { return s.CensusLacking() == "" && s.CensusDiffers() == "" }

// CensusLacking says why a census that is needed is not there, or returns "".
func (s *State) CensusLacking() string {
	if !s.needsCensus {
		return ""
	}
	for _, name := range s.Clusters {
		census, taken := s.Censuses[name]
		if !taken || !s.Fresh(census.Began) {
			return "the Nodes and etcd's members were not listed"
		}
		if census.Error != "" {
			return "listing the Nodes and etcd's members failed (" + census.Error + ")"
		}
	}
	return ""
}

// CensusDiffers says how the latest census differs from what the management cluster has, or returns "".
func (s *State) CensusDiffers() string {
	if !s.needsCensus {
		return ""
	}
	for _, cluster := range Present(s.InRole(chaos.Cluster)) {
		census, taken := s.Censuses[cluster.Name]
		if !taken || census.Error != "" {
			continue
		}
		if difference := s.membersDiffer(census); difference != "" {
			return difference
		}
		if difference := s.nodesDiffer(census); difference != "" {
			return difference
		}
		if difference := s.kubeletsDiffer(cluster, census); difference != "" {
			return difference
		}
	}
	return ""
}

func (s *State) membersDiffer(census Census) string {
	var nodes []string
	for _, m := range Present(s.ControlPlaneMachines(census.Cluster)) {
		nodes = append(nodes, m.Node)
	}
	slices.Sort(nodes)
	if census.NoEtcd != "" || slices.Equal(nodes, census.Members) {
		return ""
	}
	return fmt.Sprintf("etcd's members are %q, and the control plane's Nodes %q", census.Members, nodes)
}

func (s *State) nodesDiffer(census Census) string {
	for _, m := range Present(s.InRole(chaos.Machine)) {
		_, hasNode := census.Kubelets[m.Node]
		if m.Cluster == census.Cluster && m.Node != "" && !m.Leaving() && !hasNode {
			return "the workload cluster has no Node for " + m.String()
		}
	}
	return ""
}

func (s *State) kubeletsDiffer(cluster *Tracked, census Census) string {
	if !s.upgraded || census.ShowsNoVersions() {
		return ""
	}
	owners := s.MachineOwners(cluster)
	for _, node := range slices.Sorted(maps.Keys(census.Kubelets)) {
		version := census.Kubelets[node]
		if !slices.ContainsFunc(owners, func(owner *Tracked) bool { return sameVersion(owner.Version, version) }) {
			return fmt.Sprintf("the kubelet of the Node %s has the version %q", node, version)
		}
	}
	return ""
}
