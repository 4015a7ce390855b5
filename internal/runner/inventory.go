package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const inventoryEvery = 2 * time.Second

// An inventorySampler holds what one listing passes on to the next.
type inventorySampler struct {
	// turn is held for a whole listing, or an older one could be recorded after a newer one.
	turn *semaphore.Weighted
	// began is when the last listing was asked for.
	began time.Duration
	// failed means that the record has a failure already, so that no retry could save the verdict.
	failed bool
	// owners maps resources to the job's token or the bystander's name.
	owners map[string]string
	// callsRecorded counts the calls to the cloud that are in the record.
	callsRecorded int
}

// SampleInventory implements steps.Runner.
func (r *run) SampleInventory(ctx context.Context) {
	if r.Provider.Inventory != nil {
		_, _ = r.Inventory(ctx) // A failure is in the record.
		return
	}
	if r.inventory.turn.Acquire(ctx, 1) != nil {
		return
	}
	defer r.inventory.turn.Release(1)
	_ = r.recordCalls(ctx) // The next sample gets what this one missed, and no verdict rests on calls.
}

// Inventory implements chaos.Target. It also records the listing, with the bystander's resources.
func (r *run) Inventory(ctx context.Context) ([]chaos.Resource, error) {
	if r.Provider.Inventory == nil {
		return nil, errors.New("the profile has no inventory")
	}
	// A shared listing that begins while this waits for its turn will do.
	began := r.recorder.Now()
	asked := time.Now()
	if err := r.inventory.turn.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	defer r.inventory.turn.Release(1)
	began = max(began, r.inventory.began)
	r.inventory.began = began
	listing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()

	callsErr := r.recordCalls(listing)
	all, listErr := r.listWithRetries(listing, asked)
	if err := errors.Join(listErr, callsErr); err != nil {
		if ctx.Err() == nil {
			r.inventory.failed = true
			r.recorder.Record(timeline.Event{Inventory: &timeline.Inventory{Error: err.Error()}})
		}
		return nil, fmt.Errorf("the inventory failed: %w", err)
	}

	var own, withBystanders []chaos.Resource
	for _, resource := range all {
		owner := r.ownerOf(resource)
		if owner == "" {
			continue
		}
		if owner == r.Token {
			own = append(own, resource)
		} else {
			resource.Cluster = r.Bystander
		}
		withBystanders = append(withBystanders, resource)
	}
	isNews := r.stateIs(func(s *timeline.State) bool {
		return s.ListingFailed || !s.ListedAnew() || !slices.Equal(s.Resources, withBystanders)
	})
	if isNews {
		r.recorder.Record(timeline.Event{Inventory: &timeline.Inventory{Resources: withBystanders, Began: began}})
	}
	return own, nil
}

// listWithRetries records the time in which it fails as a broken watch, so that no bound is missed in it.
func (r *run) listWithRetries(ctx context.Context, since time.Time) ([]chaos.Resource, error) {
	var firstErr error
	var failedAt time.Time
	all, err := r.Provider.listSince(ctx, since, func(err error) bool {
		if firstErr == nil && !r.inventory.failed {
			firstErr = err
			failedAt = time.Now()
			r.recorder.Record(timeline.Event{Watch: &timeline.Watch{Of: timeline.InventoryWatch, Error: err.Error()}})
		}
		return !r.inventory.failed
	})
	if firstErr == nil {
		return all, err
	}
	r.recorder.Record(timeline.Event{Watch: &timeline.Watch{Of: timeline.InventoryWatch}})
	if err == nil {
		blind := time.Since(failedAt).Round(time.Second)
		unseen := fmt.Sprintf("the cloud for %s, while the inventory failed: %s", blind, firstErr)
		r.recorder.Record(timeline.Event{Unseen: r.redactor.Text(unseen)})
	}
	return all, err
}

// ownerOf returns the token, the bystander's name, or "". A resource stays its owner's when it loses its tags.
func (r *run) ownerOf(resource chaos.Resource) string {
	owners := r.inventory.owners
	key := resource.Kind + " " + resource.ID
	names := strings.Join([]string{resource.Cluster, resource.Name, resource.ID, resource.Machine}, " ")
	switch {
	case strings.Contains(names, r.Token):
		owners[key] = r.Token
	case r.Bystander != "" && strings.Contains(names, r.Bystander):
		owners[key] = r.Bystander
	case resource.Cluster != "":
		delete(owners, key) // Another cluster has it now, as can happen to a pooled host or address.
	}
	return owners[key]
}

// recordCalls records the calls to the cloud that are new.
func (r *run) recordCalls(ctx context.Context) error {
	if r.Provider.Calls == nil || !r.needsProxy() {
		return nil
	}
	methods, err := r.Provider.Calls(ctx, r.ClusterNames[0])
	if err != nil {
		return fmt.Errorf("listing the calls to the cloud: %w", err)
	}
	for r.inventory.callsRecorded < len(methods) {
		r.recorder.Record(timeline.Event{Call: methods[r.inventory.callsRecorded]})
		r.inventory.callsRecorded++
	}
	return nil
}
