// Package listing lets one call of an inventory serve all of a run's scenarios, so that a cloud's rate limit
// is left to the provider. It goes through a file because Ginkgo runs scenarios in separate processes.
package listing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

const lockEvery = 50 * time.Millisecond

// A Shared inventory is called at most once in each interval.
type Shared struct {
	Path      string
	Interval  time.Duration
	Inventory func(context.Context) ([]chaos.Resource, error)
}

// A call is the content of the file. A failure is shared too, or each scenario would call again at once.
type call struct {
	Began     time.Time
	Resources []chaos.Resource
	Error     string
}

// List returns the outcome of a call that began no earlier than a time, and makes one if need be.
func (s Shared) List(ctx context.Context, since time.Time) ([]chaos.Resource, error) {
	lock := flock.New(s.Path + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockEvery); err != nil {
		return nil, fmt.Errorf("waiting for another scenario's listing: %w", err)
	}
	last := s.lastCall()
	switch {
	case last.Began.Before(since):
		return s.callAgain(ctx, last)
	case last.Error != "":
		return nil, errors.New(last.Error)
	default:
		return last.Resources, nil
	}
}

// lastCall returns a zero call if there is none to trust.
func (s Shared) lastCall() call {
	var last call
	data, err := os.ReadFile(s.Path)
	if err != nil || json.Unmarshal(data, &last) != nil || last.Began.After(time.Now()) {
		return call{}
	}
	return last
}

func (s Shared) callAgain(ctx context.Context, last call) ([]chaos.Resource, error) {
	select {
	case <-time.After(time.Until(last.Began.Add(s.Interval))):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	next := call{Began: time.Now()}
	resources, listErr := s.Inventory(ctx)
	// The end of one scenario is no failure of the others' listing.
	if ctx.Err() != nil || errors.Is(listErr, command.ErrTooLarge) {
		return resources, listErr
	}
	next.Resources = resources
	if listErr != nil {
		next.Error = listErr.Error()
	}
	data, err := json.Marshal(next)
	if err == nil {
		err = atomicfile.Write(s.Path, data, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("sharing the listing: %w", err)
	}
	return resources, listErr
}

// Remove removes the files of a shared inventory that nobody is going to call again, if there are any.
func Remove(path string) error { return errors.Join(os.RemoveAll(path), os.RemoveAll(path+".lock")) }
