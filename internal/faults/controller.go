package faults

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
)

// killController kills a shared controller. The backend restarts it, as a kubelet would.
type killController struct {
	permanent
	name string
}

func (f killController) Inject(ctx context.Context, t chaos.Target) error {
	return AccessOf(t).KillController(ctx, f.name)
}

// Verify has nothing to add: KillController returns only after the process has died.
func (killController) Verify(context.Context, chaos.Target) error { return nil }
