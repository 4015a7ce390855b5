package timeline

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/blang/semver/v4"
)

// requests is the part of a state that follows what steps have asked of a live cluster.
type requests struct {
	// reshaped means that a step may have changed which Machines a cluster asks for. It must then have exactly those.
	reshaped bool
	// mayRollOut means that such a step has been taken since the cluster last recovered.
	mayRollOut bool
	// needsCensus holds after a scale, an upgrade or a change in a workload cluster, and upgraded after an upgrade.
	needsCensus, upgraded bool
}

func (s *State) applyRequest(a *Action) {
	s.reshaped = true
	s.mayRollOut = true
	switch a.Verb {
	case Ran:
		s.RanCommand = true
	case Scaling:
		s.needsCensus = true
		for _, o := range s.tracked(a.UIDs) {
			o.askedMachines = a.To
			o.forgetWhatItHas()
		}
	case Upgrading:
		s.needsCensus = true
		s.upgraded = true
		for _, o := range s.tracked(a.UIDs) {
			o.askedVersion = a.To
			o.forgetWhatItHas()
		}
	}
}

// forgetWhatItHas drops a request that has reached the object's spec, which a later patch may change again.
func (o *Tracked) forgetWhatItHas() {
	if o.askedMachines == strconv.Itoa(o.Machines) {
		o.askedMachines = ""
	}
	if sameVersion(o.askedVersion, o.Version) {
		o.askedVersion = ""
	}
}

// Shortfall says how a cluster differs from what was last asked for, or returns "".
func (s *State) Shortfall(cluster *Tracked) string {
	if !s.reshaped {
		return ""
	}
	for _, owner := range s.MachineOwners(cluster) {
		if shortfall := s.shortfallOf(owner); shortfall != "" {
			return owner.String() + " " + shortfall
		}
	}
	for _, m := range s.Objects {
		if m.Is("Machine") && m.Gone && m.Cluster == cluster.Name && s.backed[m.Name] && s.isLatest(m) {
			return "the inventory still has a resource for " + m.String() + ", which has gone"
		}
	}
	return ""
}

func (s *State) isLatest(o *Tracked) bool { return s.Resolve(o.Namespace, o.Ref) == o }

// MachineOwners returns a cluster's control plane, and then its MachineDeployments and MachinePools.
func (s *State) MachineOwners(cluster *Tracked) []*Tracked {
	var owners []*Tracked
	if controlPlane := s.Resolve(cluster.Namespace, cluster.ControlPlane); controlPlane != nil {
		owners = append(owners, controlPlane)
	}
	for _, o := range s.Objects {
		ownsWorkers := o.Is("MachineDeployment") || o.Is("MachinePool")
		if ownsWorkers && !o.Gone && o.Namespace == cluster.Namespace && o.Cluster == cluster.Name {
			owners = append(owners, o)
		}
	}
	return owners
}

// ControlPlaneUpToDate reports whether a cluster's control plane has what was asked of it, all in service.
func (s *State) ControlPlaneUpToDate(cluster *Tracked) bool {
	controlPlane := s.Resolve(cluster.Namespace, cluster.ControlPlane)
	if controlPlane == nil {
		return true
	}
	unready := func(m *Tracked) bool { return !s.Ready(m) }
	return s.shortfallOf(controlPlane) == "" && !slices.ContainsFunc(s.machinesOf(controlPlane), unready)
}

func (s *State) shortfallOf(owner *Tracked) string {
	machines := s.machinesOf(owner)
	// A pool or a hosted control plane need have no Machines.
	countsMachines := owner.Machines > 0 || owner.Is("MachineDeployment")
	switch {
	case owner.askedMachines != "":
		return fmt.Sprintf("has yet to ask for %s Machines", owner.askedMachines)
	case owner.askedVersion != "":
		return "has yet to ask for " + owner.askedVersion
	case owner.Stale:
		return "has a status that is not yet about its spec"
	case countsMachines && len(machines) != owner.Machines:
		return fmt.Sprintf("has %d Machines and asks for %d", len(machines), owner.Machines)
	case s.upgraded && owner.Running != "" && !sameMinor(owner.Running, owner.Version):
		return fmt.Sprintf("runs %s and asks for %s", owner.Running, owner.Version)
	}
	for _, m := range machines {
		if m.Version != "" && owner.Version != "" && !sameVersion(m.Version, owner.Version) {
			return fmt.Sprintf("asks for %s, and its Machine %s has %s", owner.Version, m.Name, m.Version)
		}
	}
	if rollout := owner.Condition("RollingOut"); rollout.Status == "True" {
		return "says " + rollout.String()
	}
	return ""
}

// machinesOf returns the Machines that an object owns, itself or through a MachineSet, and that have not gone.
func (s *State) machinesOf(owner *Tracked) []*Tracked {
	isOwner := func(ref Ref) bool { return ref.UID == owner.UID }
	isOwnerOrItsSet := func(ref Ref) bool {
		set := s.byUID[ref.UID]
		return isOwner(ref) || (set != nil && slices.ContainsFunc(set.Owners, isOwner))
	}
	var machines []*Tracked
	for _, o := range s.Objects {
		if o.Is("Machine") && !o.Gone && slices.ContainsFunc(o.Owners, isOwnerOrItsSet) {
			machines = append(machines, o)
		}
	}
	return machines
}

// sameVersion passes over what a distribution adds, as in v1.34.3+rke2r1.
func sameVersion(a, b string) bool {
	first, second, ok := parseVersions(a, b)
	return ok && first.FinalizeVersion() == second.FinalizeVersion()
}

// sameMinor is for a control plane's status, in which a cloud may give no patch version.
func sameMinor(a, b string) bool {
	first, second, ok := parseVersions(a, b)
	return ok && first.Major == second.Major && first.Minor == second.Minor
}

func parseVersions(a, b string) (first, second semver.Version, ok bool) {
	if a == "" || b == "" {
		return first, second, false
	}
	first, firstErr := semver.ParseTolerant(a)
	second, secondErr := semver.ParseTolerant(b)
	return first, second, firstErr == nil && secondErr == nil
}
