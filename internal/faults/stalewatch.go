package faults

import (
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// staleWatch has the proxy hold one manager's news of one kind. One stream serves all namespaces.
func staleWatch() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "stale-watch",
			Params: map[string][]string{managerParam: managerRoles(), kindParam: nil},
			Armed:  true,
			Shared: true,
			New:    newStaleWatch,
		},
		WasFreeName: true,
		OtherValues: anyManager(),
		Validate:    validateKind,
		Traits:      Traits{NeedsProxy: true},
	}
}

func newStaleWatch(params map[string]string) chaos.Fault {
	manager, kind := params[managerParam], params[kindParam]
	return &disruption{
		ManagerFault: hostapi.ManagerFault{Action: hostapi.HoldWatch, Manager: manager},
		kind:         chaos.Role(kind),
		unproved:     fmt.Sprintf("no news of this cluster's %s was on its way to %s", kind, manager),
	}
}
