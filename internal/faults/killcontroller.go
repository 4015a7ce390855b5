package faults

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
)

// killController kills a manager. The backend restarts it, as a kubelet would.
func killController() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "kill-controller",
			Params: map[string][]string{managerParam: managerRoles()},
			Shared: true,
			New:    func(params map[string]string) chaos.Fault { return killedController{name: params[managerParam]} },
		},
		OtherValues: anyManager(),
		Traits:      Traits{KillsManager: true},
		// A manager can be slow to restart, and until it has, the fault has not lifted.
		BoundStartsAtProof: true,
	}
}

type killedController struct {
	permanent
	name string
}

func (f killedController) Inject(ctx context.Context, t chaos.Target) error {
	return AccessOf(t).KillController(ctx, AccessOf(t).Manager(f.name))
}

// Verify has nothing to add: KillController returns only after the process has died.
func (killedController) Verify(context.Context, chaos.Target) error { return nil }
