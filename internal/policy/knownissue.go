package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/capsize-e2e/capsize/chaos"
)

// A KnownIssue is an upstream bug. Scenarios names those that are sure to meet it.
type KnownIssue struct {
	ID        string `yaml:"id" json:"id"`
	Component string `yaml:"component" json:"component"`
	Versions  string `yaml:"versions" json:"versions"`
	// Unaffected is the range in which the bug was looked for and not found.
	Unaffected string   `yaml:"unaffected" json:"unaffected,omitempty"`
	Scenarios  []string `yaml:"scenarios" json:"scenarios"`
	// After holds globs for the steps that bring it on, such as "force-delete MachineSet". With it the issue
	// applies in any scenario that takes such a step, and in no other. "*" asks for no step at all.
	After     []string `yaml:"after" json:"after,omitempty"`
	Violation Pattern  `yaml:"violation" json:"violation"`
	// Consequences are the other violations that may come with it.
	Consequences []Pattern `yaml:"consequences" json:"consequences,omitempty"`
	// Racy marks a bug that the scenarios cannot force, so that a pass does not disprove it.
	Racy       bool   `yaml:"racy" json:"racy,omitempty"`
	Cause      string `yaml:"cause" json:"cause"`
	Link       string `yaml:"link" json:"link"`
	Workaround string `yaml:"workaround" json:"workaround"`
}

// Follows reports whether what a scenario did can bring the issue on.
func (k KnownIssue) Follows(done []string) bool {
	if len(k.After) == 0 || slices.Contains(k.After, "*") {
		return true
	}
	for _, pattern := range k.After {
		if slices.ContainsFunc(done, func(step string) bool { return Glob(pattern, step) }) {
			return true
		}
	}
	return false
}

// A Pattern identifies a violation. Its Kind is "*" where that depends on the provider.
type Pattern struct {
	Invariant chaos.Invariant `yaml:"invariant" json:"invariant"`
	Kind      string          `yaml:"kind" json:"kind"`
	Reason    string          `yaml:"reason" json:"reason"`
	// Cause narrows it to one for which the record shows this cause.
	Cause string `yaml:"cause" json:"cause,omitempty"`
	// Mentions narrows it to one whose message, or whose object's last logged error or warning, has these words.
	Mentions string `yaml:"mentions" json:"mentions,omitempty"`
}

// The causes that a record can show for a violation.
const (
	// InfraMachineGone: a Machine's infrastructure machine was deleted before it was provisioned.
	InfraMachineGone = "InfraMachineGone"
	// LossUnnoticed: the endpoint does not answer, and the infrastructure cluster says that it is ready.
	LossUnnoticed = "LossUnnoticed"
	// EndpointNeverSet: the infrastructure cluster is provisioned, and neither it nor the Cluster has an endpoint.
	EndpointNeverSet = "EndpointNeverSet"
	// ControlPlaneOrphans: the surplus is exactly the parts that the control plane made for no Machine.
	ControlPlaneOrphans = "ControlPlaneOrphans"
	// NeverFinalized: the Cluster went before core had given it a finalizer.
	NeverFinalized = "NeverFinalized"
)

// An Unmeasured issue is one that nobody has looked for in the version that runs.
type Unmeasured struct {
	KnownIssue
	// Running is empty if the version is not known.
	Running string `json:"running,omitempty"`
}

// affects holds if an issue names no versions, or its component's is known to be among them.
func (k KnownIssue) affects(versions map[string]string) bool {
	return k.Versions == "" || inRange(k.Versions, versions[k.Component])
}

// spares holds if the version of the issue's component is known to be without it.
func (k KnownIssue) spares(versions map[string]string) bool {
	return inRange(k.Unaffected, versions[k.Component])
}

func inRange(versions, text string) bool {
	version, err := semver.ParseTolerant(text)
	if err != nil || versions == "" {
		return false
	}
	// v1.15.0-rc.0 sorts before v1.15.0, but is no release of v1.14.
	namesPreRelease := strings.Contains(versions, "-")
	if version.Patch == 0 && !namesPreRelease {
		version.Pre = nil
	}
	contains, err := parseRange(versions)
	return err == nil && contains(version)
}

func parseRange(versions string) (semver.Range, error) {
	affected, err := semver.ParseRange(strings.ReplaceAll(versions, "v", ""))
	if err != nil {
		return nil, fmt.Errorf("%q is not a version range such as \">=v1.14.0 <v1.15.0\"", versions)
	}
	return affected, nil
}
