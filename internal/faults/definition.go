package faults

import (
	"fmt"
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Definition is a fault with all that the rest of Capsize may know about it.
// Other packages ask for these fields, and never test for a fault's name.
type Definition struct {
	chaos.Definition
	Traits

	// Effect is recorded with the injection, for the checks to read.
	Effect timeline.Effect
	// BoundStartsAtProof means that the next bound runs from the fault's proof, and not from its injection.
	BoundStartsAtProof bool
	// OtherValues has a check for each parameter that takes more values than Params lists.
	OtherValues map[string]func(value string) error
	// StandIn, if set, may name another fault, which carries this one out with such parameters.
	StandIn func(params map[string]string) string
	// Validate, if set, checks the parameters for which Params lists no values.
	Validate func(params map[string]string) error

	// ProviderMust is set for a fault that only a provider can carry out. It completes "PROVIDER has no way to".
	// New then makes only Capsize's part: what must hold beforehand, and the proof.
	ProviderMust string
	// AimsAtMachine means that the provider is told one Machine in the target role, and its Node.
	AimsAtMachine bool
	// MayBeCommand means that a profile can supply the fault as a program. A program cannot verify
	// its own work, so only a fault with a proof of Capsize's may be one.
	MayBeCommand bool
	// WasFreeName is set for a fault that the first release lacked, so that a provider may have its own of the name.
	WasFreeName bool
}

// yieldsTo reports whether a provider's fault of the same name is its own, and takes nothing from this one.
// It supplies this one only if that is a provider's to supply, and it declares the same parameters.
func (d Definition) yieldsTo(theirs chaos.Definition) bool {
	if !d.WasFreeName {
		return false
	}
	declaredAlike := theirs.Armed == d.Armed && maps.EqualFunc(theirs.Params, d.Params, slices.Equal)
	return d.ProviderMust == "" || !declaredAlike
}

// Traits decide whether, and how, a scenario may run. They are known before anything starts.
// Steps that inject no fault have them too.
type Traits struct {
	// NeedsRoles lists what the template's clusters must have. A fault's target need not be listed.
	NeedsRoles []chaos.Role
	// NeedsWorkload means that the clusters must get as far as having an API server.
	NeedsWorkload bool
	// NeedsProxy means that the managers' writes must pass through Capsize's proxy.
	NeedsProxy bool
	// NeedsInventory means that the provider must have an inventory.
	NeedsInventory bool
	// EditsTemplate means that it changes or deletes objects of the template. A ClusterClass would undo that.
	EditsTemplate bool
	// BreaksConversion means that the Cluster can no longer be converted between API versions. The template
	// must then use the preferred version, and a controller that lists Clusters in another goes blind to all.
	BreaksConversion bool
	// RunsAlone means that it disturbs other clusters. Shared implies it.
	RunsAlone bool
	// ClusterScoped means that it creates objects outside the scenario's namespace.
	ClusterScoped bool
	// LeavesNamespace means that a step reads or writes the management cluster outside the scenario's namespace.
	LeavesNamespace bool
	// Moves means that it needs a second management cluster.
	Moves bool
	// Manager is a step's name for the one that it is aimed at.
	Manager string
	// UpgradesManager means that the profile must have a newer build of that manager.
	UpgradesManager bool
	// KillsManager means that a manager, which all clusters share, is killed.
	KillsManager bool
	// MayStrand means that real machines may outlive their cluster.
	MayStrand bool
	// PreventsMachines means that the cluster never gets a machine, and so has none to strand.
	PreventsMachines bool
}

// TargetParam is the parameter that names the role which a fault acts on.
const TargetParam = "target"

// targets returns the parameters of a fault that acts on one of some roles. The first is the default.
func targets(roles ...chaos.Role) map[string][]string {
	var values []string
	for _, role := range roles {
		values = append(values, string(role))
	}
	return map[string][]string{TargetParam: values}
}

// anyTarget is the OtherValues of a fault that can act on objects of any kind.
func anyTarget() map[string]func(string) error {
	validate := func(value string) error {
		if role := chaos.Role(value); role == chaos.Manifest || role == chaos.Namespace {
			return fmt.Errorf("this fault cannot act on the %s", role)
		}
		return timeline.ValidateTarget(chaos.Role(value))
	}
	return map[string]func(string) error{TargetParam: validate}
}

// TakesAnyTarget holds for a fault whose target may be a kind.
func (d Definition) TakesAnyTarget() bool { return d.OtherValues[TargetParam] != nil }

// AimsAtManager holds for a fault that takes a manager's name.
func (d Definition) AimsAtManager() bool { return d.OtherValues[managerParam] != nil }

func targetRole(params map[string]string) chaos.Role { return chaos.Role(params[TargetParam]) }
