package faults

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// destroyMachine has the provider destroy the resource behind a Machine, without telling Cluster API.
func destroyMachine() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   DestroyMachine,
			Params: targets(chaos.WorkerMachine, chaos.ControlPlaneMachine),
			New: func(params map[string]string) chaos.Fault {
				return machineUnlisted{machine: params[MachineParam]}
			},
		},
		Effect:        timeline.DestroysMachine,
		ProviderMust:  "destroy a machine",
		AimsAtMachine: true,
		MayBeCommand:  true,
	}
}

type machineUnlisted struct {
	permanent
	machine string
}

// Inject first finds the machine in the inventory, or its absence would prove nothing.
func (f machineUnlisted) Inject(ctx context.Context, t chaos.Target) error {
	return f.awaitListed(ctx, t, true, "no resource in the inventory backs "+f.machine)
}

func (f machineUnlisted) Verify(ctx context.Context, t chaos.Target) error {
	return f.awaitListed(ctx, t, false, "the inventory still lists "+f.machine)
}

func (f machineUnlisted) awaitListed(ctx context.Context, t chaos.Target, want bool, otherwise string) error {
	return kube.Poll(ctx, time.Second, func(ctx context.Context) error {
		resources, err := t.Inventory(ctx)
		if err != nil {
			return err
		}
		listed := slices.ContainsFunc(resources, func(r chaos.Resource) bool { return r.Machine == f.machine })
		if listed != want {
			return errors.New(otherwise)
		}
		return nil
	})
}
