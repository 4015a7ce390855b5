package framework

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 100 * time.Millisecond

// takeTurn waits until a scenario may run, beside others or alone. The locks are
// files because Ginkgo runs scenarios in separate processes.
func (e *Environment) takeTurn(ctx context.Context, alone bool) (release func(), err error) {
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
		return nil, fmt.Errorf("waiting for a turn: %w", err)
	}
	return func() { _ = room.Close() }, nil
}

func (e *Environment) lockPath(name string) string {
	return filepath.Join(e.handle.Locks, "."+e.handle.RunID+"-"+name+".lock")
}

func (e *Environment) removeLocks() {
	_, _ = os.Remove(e.lockPath("door")), os.Remove(e.lockPath("room"))
}
