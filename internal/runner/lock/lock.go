// Package lock decides when a scenario may run, beside others or alone.
// The locks are files because Ginkgo runs scenarios in separate processes.
package lock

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

const pollInterval = 100 * time.Millisecond

// Other releases of Capsize may share an existing cluster, so the files keep their names.
const (
	// queueFile is held by the one that is next to run.
	queueFile = "door"
	// runningFile is held by all that run: exclusively by one that runs alone, and otherwise shared.
	runningFile = "room"
	// claimFile is held by the one that has chosen this management cluster from among several.
	claimFile = "claim"
)

// A Set holds the locks of one management cluster.
type Set struct {
	dir    string
	prefix string
}

// InDir returns the locks of a management cluster that has a folder of its own.
func InDir(dir string) Set {
	return Set{dir: dir}
}

// OfExisting returns the locks of an existing management cluster. Every run on it from this machine shares them.
func OfExisting(clusterID string) Set {
	return Set{dir: journal.Dir(), prefix: fmt.Sprintf("turn-%.8x-", sha256.Sum256([]byte(clusterID)))}
}

// A Request says what a scenario needs in order to run.
type Request struct {
	// Alone means that no other scenario may run meanwhile.
	Alone bool
	// Cores is how many of this machine's it takes, for a provider whose machines run here. 0 sets no limit.
	Cores int
}

// Acquire waits until a scenario may run.
func (s Set) Acquire(ctx context.Context, request Request) (release func(), err error) {
	releaseCores, err := s.acquireCores(ctx, request.Cores)
	if err != nil {
		return nil, fmt.Errorf("waiting for a turn: %w", err)
	}
	running, err := s.acquireRunning(ctx, request.Alone)
	if err != nil {
		releaseCores()
		return nil, fmt.Errorf("waiting for a turn: %w", err)
	}
	return func() {
		_ = running.Close()
		releaseCores()
	}, nil
}

// ClaimAny waits until one of several management clusters is unclaimed, and returns its index.
func ClaimAny(ctx context.Context, sets []Set) (index int, release func(), err error) {
	for {
		for i, s := range sets {
			claim := s.file(claimFile)
			taken, err := claim.TryLock()
			if err != nil {
				return 0, nil, fmt.Errorf("waiting for a turn: %w", err)
			}
			if taken {
				return i, func() { _ = claim.Close() }, nil
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return 0, nil, fmt.Errorf("waiting for a turn: %w", context.Cause(ctx))
		}
	}
}

func (s Set) acquireRunning(ctx context.Context, alone bool) (*flock.Flock, error) {
	// One that waits to be alone holds the queue, or newcomers would keep it waiting for ever.
	queue := s.file(queueFile)
	defer queue.Close()
	if _, err := queue.TryLockContext(ctx, pollInterval); err != nil {
		return nil, err
	}

	running := s.file(runningFile)
	acquire := running.TryRLockContext
	if alone {
		acquire = running.TryLockContext
	}
	if _, err := acquire(ctx, pollInterval); err != nil {
		return nil, err
	}
	return running, nil
}

// acquireCores takes one of the slots into which this machine's cores divide.
func (s Set) acquireCores(ctx context.Context, cores int) (release func(), err error) {
	if cores <= 0 {
		return func() {}, nil
	}
	var slot *flock.Flock
	err = kube.Poll(ctx, pollInterval, func(context.Context) error {
		slot = s.takeFreeSlot(cores)
		if slot == nil {
			return errors.New("every core is in use")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = slot.Close() }, nil
}

// takeFreeSlot returns nil if there is none.
func (s Set) takeFreeSlot(cores int) *flock.Flock {
	slots := max(1, runtime.GOMAXPROCS(0)/cores)
	for n := range slots {
		slot := s.file(fmt.Sprint("slot", n))
		if taken, _ := slot.TryLock(); taken {
			return slot
		}
	}
	return nil
}

func (s Set) file(name string) *flock.Flock {
	return flock.New(s.Path(name + ".lock"))
}

// Path returns the place of a file that lies beside the locks.
func (s Set) Path(name string) string { return filepath.Join(s.dir, s.prefix+name) }
