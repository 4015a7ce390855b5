package faults

import (
	"context"
	"errors"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const (
	fromParam = "from"
	fromCloud = "cloud"
)

// partition makes one manager's connections hang: to the management cluster, the workload cluster or the cloud.
func partition() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name: "partition",
			Params: map[string][]string{
				managerParam: managerRoles(),
				fromParam:    {string(chaos.Management), string(chaos.Workload), fromCloud},
			},
			Armed:  true,
			Shared: true,
			New:    newPartition,
		},
		WasFreeName: true,
		OtherValues: anyManager(),
		Validate:    validatePartition,
		// Only a provider knows the way to its cloud.
		StandIn: func(params map[string]string) string {
			if params[fromParam] == fromCloud {
				return HangCloud
			}
			return ""
		},
		Traits: Traits{NeedsProxy: true},
	}
}

func validatePartition(params map[string]string) error {
	name := params[managerParam]
	if params[fromParam] == fromCloud && name != infrastructure {
		return yamlfile.At(errors.New(name+" does not call the cloud; name: infrastructure does"), fromParam)
	}
	return nil
}

func newPartition(params map[string]string) chaos.Fault {
	manager := params[managerParam]
	f := &disruption{
		ManagerFault: hostapi.ManagerFault{Action: hostapi.CutFromManagement, Manager: manager},
		unproved:     "nothing about this cluster was on its way to or from " + manager,
	}
	if params[fromParam] == string(chaos.Management) {
		return f
	}
	f.Action = hostapi.CutFromWorkload
	f.unproved = manager + " sent nothing to the workload cluster"
	inject := func(ctx context.Context, t chaos.Target) error {
		clusters := t.Objects(chaos.Cluster + chaos.Role("/"+t.Clusters()[0].Name))
		if len(clusters) > 0 {
			f.Endpoint = timeline.Summarize(clusters[0]).Endpoint
		}
		if f.Endpoint == "" {
			return errors.New("the cluster has no endpoint yet")
		}
		return f.Inject(ctx, t)
	}
	return Funcs{OnInject: inject, OnVerify: f.Verify, OnUndo: f.Undo}
}
