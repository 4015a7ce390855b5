package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const inventoryEvery = 2 * time.Second

// SampleInventory records the resources of the scenario's clusters and the bystander.
func (r *run) SampleInventory(ctx context.Context) {
	if r.Provider.Inventory != nil {
		_, _ = r.Inventory(ctx) // A failure is in the record.
	}
}

// Inventory implements chaos.Target.
func (r *run) Inventory(ctx context.Context) ([]chaos.Resource, error) {
	if r.Provider.Inventory == nil {
		return nil, errors.New("the profile has no inventory")
	}
	// One at a time, or an older listing could be recorded after a newer one.
	r.sampling.Lock()
	defer r.sampling.Unlock()
	listing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	began := r.recorder.Now()
	callsErr := r.sampleCalls(listing)
	all, err := r.Provider.List(listing)
	if err = errors.Join(err, callsErr); err != nil {
		if ctx.Err() == nil {
			r.recorder.Record(timeline.Event{Inventory: &timeline.Inventory{Error: err.Error()}})
		}
		return nil, fmt.Errorf("the inventory failed: %w", err)
	}
	var recorded, own []chaos.Resource
	for _, resource := range all {
		switch r.ownerOf(resource) {
		case r.Token:
			recorded, own = append(recorded, resource), append(own, resource)
		case "":
		default:
			resource.Cluster = r.Bystander
			recorded = append(recorded, resource)
		}
	}
	news := timeline.Read(r.recorder, func(s *timeline.State) bool { return !s.ListedAnew() || !slices.Equal(s.Resources, recorded) })
	if news {
		r.recorder.Record(timeline.Event{Inventory: &timeline.Inventory{Resources: recorded, Began: began}})
	}
	return own, nil
}

// ownerOf returns the token, the bystander's name, or "". A resource stays its owner's when it loses its tags.
// The caller holds r.sampling.
func (r *run) ownerOf(resource chaos.Resource) string {
	key := resource.Kind + " " + resource.ID
	names := strings.Join([]string{resource.Cluster, resource.Name, resource.ID, resource.Machine}, " ")
	switch {
	case strings.Contains(names, r.Token):
		r.owners[key] = r.Token
	case r.Bystander != "" && strings.Contains(names, r.Bystander):
		r.owners[key] = r.Bystander
	case resource.Cluster != "":
		delete(r.owners, key) // Another cluster has it now, as can happen to a pooled host or address.
	}
	return r.owners[key]
}
