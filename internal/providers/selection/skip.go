// Package selection decides, with no cluster, which scenarios apply to a provider and which need an opt-in.
// It goes by the traits of their steps, and never by a fault's name.
package selection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/providers/builtin"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/steps"
)

// newVersionVariable is what Cluster API's e2e configs call the version that an upgrade goes to.
const newVersionVariable = "KUBERNETES_VERSION_UPGRADE_TO"

// Rules select scenarios for one provider in one run.
type Rules struct {
	Profile  *profile.Profile
	Prepared *runner.Provider
	Backend  profile.Backend
	// The opt-ins are those of framework.Options.
	AllowSharedFaults bool
	AllowStranding    bool
}

// SkipReason says why a scenario is not to run, or returns "" if it is.
func (r Rules) SkipReason(s chaos.Scenario) string {
	checks := []func(chaos.Scenario) string{
		r.unmetNeed,
		r.unusableOperation,
		r.unusableFault,
		r.Prepared.SkipReason,
		r.unreachedStage,
		r.missingOptIn,
	}
	for _, check := range checks {
		if reason := check(s); reason != "" {
			return reason
		}
	}
	return ""
}

// unmetNeed names what the scenario needs of the backend or the profile, and does not get.
func (r Rules) unmetNeed(s chaos.Scenario) string {
	p := r.Profile
	flavor := cmp.Or(s.Cluster.Flavor, runner.DefaultFlavor)
	traits := steps.Summary(r.Prepared.Catalog, s)
	switch {
	case !p.RunsOn(r.Backend):
		return fmt.Sprintf("%s needs the %s backend", p.Name, p.Backends[0])
	case r.Backend == profile.Kind && p.NeedsHost() != "":
		return fmt.Sprintf("%s has %s, which needs the local backend", p.Name, p.NeedsHost())
	case !p.HasTemplate(flavor):
		return fmt.Sprintf("%s has no %s template", p.Name, flavor)
	case traits.NeedsProxy && r.Backend != profile.Local:
		return "only the local backend has a proxy for the controllers' writes"
	case traits.NeedsInventory && !p.HasInventory():
		return p.Name + " has no inventory to count"
	}
	return ""
}

// unusableFault describes the first fault that cannot be injected here. It holds for built-in providers too.
func (r Rules) unusableFault(s chaos.Scenario) string {
	catalog := r.Prepared.Catalog
	mayKillManagers := r.Backend != profile.Existing || r.AllowSharedFaults
	for _, step := range s.Steps {
		if purpose := catalog.Lacks(step); purpose != "" {
			return fmt.Sprintf("%s has no way to %s", r.Profile.Name, purpose)
		}
		traits := catalog.Traits(step)
		manager := r.Prepared.ManagerNamed(traits.Manager)
		switch {
		case traits.KillsManager && manager.HoldsState:
			return fmt.Sprintf("the clusters of %s live in its manager, which must not die", r.Profile.Name)
		case traits.KillsManager && !mayKillManagers:
			return "it kills a controller of an existing cluster; opt in with --allow-shared-faults"
		case traits.UpgradesManager && !manager.HasNext:
			return fmt.Sprintf("%s names no newer build of the manager %s", r.Profile.Name, traits.Manager)
		}
	}
	return ""
}

// unusableOperation describes the first step that cannot be taken here. It holds for built-in providers too.
func (r Rules) unusableOperation(s chaos.Scenario) string {
	traits := steps.Summary(r.Prepared.Catalog, s)
	holdsState := slices.ContainsFunc(r.Prepared.Managers, func(m runner.Manager) bool { return m.HoldsState })
	_, hasNewVersion := r.Prepared.Variables.Lookup(newVersionVariable)
	needsNewVersion := slices.ContainsFunc(s.Steps, func(step chaos.Step) bool {
		return step.To == "${"+newVersionVariable+"}"
	})
	switch {
	case traits.LeavesNamespace && r.Backend == profile.Existing && !r.AllowSharedFaults:
		return "a step reaches beyond its namespace in an existing cluster; opt in with --allow-shared-faults"
	case needsNewVersion && !hasNewVersion:
		return fmt.Sprintf("%s has no variable %s", r.Profile.Name, newVersionVariable)
	case !traits.Moves:
		return ""
	case holdsState:
		return fmt.Sprintf("the clusters of %s live in its manager, and cannot move to another", r.Profile.Name)
	case r.Prepared.CoreVersion == kube.OldCoreVersion:
		return "Capsize's clusterctl moves only the clusters of Cluster API v1.11 and later"
	case r.Backend == profile.Existing:
		return "a move needs a second management cluster, which the existing backend does not start"
	case !builtin.SpansManagementClusters(r.Profile.Base, r.Backend == profile.Kind):
		return fmt.Sprintf("the clusters of %s can move only on the local backend", r.Profile.Name)
	}
	return ""
}

// missingOptIn names the opt-in that a scenario needs with a provider whose machines may be real.
func (r Rules) missingOptIn(s chaos.Scenario) string {
	if r.Prepared.Builtin || r.Profile.IsDisposable(r.Backend) {
		return ""
	}
	traits := steps.Summary(r.Prepared.Catalog, s)
	leavesNamespace := r.Prepared.Serial(s) || traits.ClusterScoped
	mayOrphan := traits.MayStrand && !traits.PreventsMachines
	switch {
	case leavesNamespace && !r.AllowSharedFaults:
		return "its fault reaches beyond its namespace; opt in with --allow-shared-faults"
	case mayOrphan && !r.AllowStranding:
		return "it may strand real machines; opt in with --allow-stranding"
	}
	return ""
}
