package framework

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

const lockPoll = 100 * time.Millisecond

// takeTurn waits until a scenario may run, beside others or alone. The locks are
// files because Ginkgo runs scenarios in separate processes.
func (e *Environment) takeTurn(ctx context.Context, p *Provider, alone bool) (release func(), err error) {
	leaveSlot, err := e.takeSlot(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("waiting for a turn: %w", err)
	}
	// One that waits to be alone holds the door, or newcomers would keep it waiting for ever.
	door, room := flock.New(e.lockPath("door")), flock.New(e.lockPath("room"))
	defer door.Close()
	enter := room.TryRLockContext
	if alone {
		enter = room.TryLockContext
	}
	if _, err = door.TryLockContext(ctx, lockPoll); err == nil {
		_, err = enter(ctx, lockPoll)
	}
	if err != nil {
		leaveSlot()
		return nil, fmt.Errorf("waiting for a turn: %w", err)
	}
	return func() { _ = room.Close(); leaveSlot() }, nil
}

// takeSlot limits the scenarios of a provider whose machines run on this one.
func (e *Environment) takeSlot(ctx context.Context, p *Provider) (leave func(), err error) {
	leave = func() {}
	if p.coresPerScenario <= 0 {
		return leave, nil
	}
	err = kube.Poll(ctx, lockPoll, func(context.Context) error {
		for n := range max(1, runtime.GOMAXPROCS(0)/p.coresPerScenario) {
			slot := flock.New(e.lockPath(fmt.Sprint("slot", n)))
			if taken, _ := slot.TryLock(); taken {
				leave = func() { _ = slot.Close() }
				return nil
			}
		}
		return errors.New("every core is in use")
	})
	return leave, err
}

// lockPath is in the management cluster's own folder or, for an existing one, shared by every run on it from this machine.
func (e *Environment) lockPath(name string) string {
	if e.options.Backend == Existing {
		return filepath.Join(journal.Dir(), fmt.Sprintf("turn-%.8x-%s.lock", sha256.Sum256([]byte(e.site.ID)), name))
	}
	return filepath.Join(filepath.Dir(e.handle.Kubeconfig), name+".lock")
}
