package check

import (
	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// sameMachines: a provider's upgrade rolls no Machine, and leaves the inventory and the endpoint as they were.
func sameMachines() invariant {
	upgrade := handover{
		invariant: chaos.SameMachines,
		what:      "the provider's upgrade",
		begins:    func(a *timeline.Action) bool { return a.Effect == timeline.UpgradesProvider },
	}
	return invariant{name: chaos.SameMachines, everyRun: runRules{unlessReported: upgrade.judge}}
}
