package steps

import (
	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
)

// Traits returns what each step of a scenario needs and risks.
func Traits(catalog faults.Catalog, s chaos.Scenario) []faults.Traits {
	var all []faults.Traits
	for _, step := range s.Steps {
		all = append(all, traitsOf(catalog, step))
	}
	return all
}

// Summary returns the traits that any step of a scenario has.
func Summary(catalog faults.Catalog, s chaos.Scenario) faults.Traits {
	sum := faults.Traits{RunsAlone: s.Alone}
	for _, traits := range Traits(catalog, s) {
		sum.NeedsRoles = append(sum.NeedsRoles, traits.NeedsRoles...)
		sum.NeedsWorkload = sum.NeedsWorkload || traits.NeedsWorkload
		sum.LeavesNamespace = sum.LeavesNamespace || traits.LeavesNamespace
		sum.Moves = sum.Moves || traits.Moves
		sum.NeedsProxy = sum.NeedsProxy || traits.NeedsProxy
		sum.NeedsInventory = sum.NeedsInventory || traits.NeedsInventory
		sum.EditsTemplate = sum.EditsTemplate || traits.EditsTemplate
		sum.BreaksConversion = sum.BreaksConversion || traits.BreaksConversion
		sum.RunsAlone = sum.RunsAlone || traits.RunsAlone
		sum.ClusterScoped = sum.ClusterScoped || traits.ClusterScoped
		sum.KillsManager = sum.KillsManager || traits.KillsManager
		sum.UpgradesManager = sum.UpgradesManager || traits.UpgradesManager
		sum.MayStrand = sum.MayStrand || traits.MayStrand
		sum.PreventsMachines = sum.PreventsMachines || traits.PreventsMachines
	}
	return sum
}

func traitsOf(catalog faults.Catalog, step chaos.Step) faults.Traits {
	var traits faults.Traits
	if a, ok := actionOf(step); ok && a.traits != nil {
		traits = a.traits(catalog, step)
	}
	if isSet(step.When) {
		traits.NeedsRoles = append([]chaos.Role{step.When.Role}, traits.NeedsRoles...)
	}
	for _, trigger := range []chaos.Trigger{step.When, step.Before, step.Until} {
		if trigger.Role == chaos.Write {
			traits.NeedsProxy = true
		}
	}
	return traits
}
