package faults

import (
	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// upgradeProvider puts the newer build that a profile names in a manager's place. It is a fixture, so that the new
// build also tears the cluster down. Undoing it brings back the build that other scenarios are to meet.
func upgradeProvider() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    "upgrade-provider",
			Params:  map[string][]string{managerParam: {infrastructure}},
			Shared:  true,
			Fixture: true,
			New: func(params map[string]string) chaos.Fault {
				upgrade := hostapi.ManagerFault{Action: hostapi.UpgradeManager, Manager: params[managerParam]}
				return &disruption{ManagerFault: upgrade, unproved: "the new build did not start"}
			},
		},
		WasFreeName:        true,
		OtherValues:        anyManager(),
		Traits:             Traits{NeedsProxy: true, NeedsWorkload: true, KillsManager: true, UpgradesManager: true},
		Effect:             timeline.UpgradesProvider,
		BoundStartsAtProof: true,
	}
}
