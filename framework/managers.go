package framework

import (
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// A Manager says which build of a controller manager was tested.
type Manager struct {
	// Component is clusterctl's name for it, such as infrastructure-docker.
	Component string `json:"component"`
	// Version is empty if it is not known, as for a build from a checkout.
	Version string `json:"version,omitempty"`
	// Source is "pinned", "binaries", "profile", "config" for an e2e config, "capsize" for the
	// simulated provider in its binary, or "cluster" for one that an existing cluster runs.
	Source string `json:"source"`
	// Path is the user's binary or e2e config, and Manifests the user's manifests.
	Path      string `json:"path,omitempty"`
	Manifests string `json:"manifests,omitempty"`
}

// Managers lists those that the management cluster runs.
func (e *Environment) Managers() []Manager {
	var managers []Manager
	if host := e.runner.Host; host != nil && len(host.Origins) > 0 {
		for _, origin := range host.Origins {
			managers = append(managers, Manager(origin))
		}
		return managers
	}
	for _, component := range slices.Sorted(maps.Keys(e.runner.Versions)) {
		managers = append(managers, Manager{
			Component: component,
			Version:   e.runner.Versions[component],
			Source:    hostapi.FromCluster,
		})
	}
	return managers
}
