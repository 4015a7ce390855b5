package runner

import (
	"context"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// observe starts the watches and samplers, which last as long as observing does.
func (r *run) observe(ctx, observing context.Context) error {
	for _, group := range r.SilentGroups {
		r.recorder.Record(timeline.Event{Unseen: "the API group " + group + ", which did not answer"})
	}
	if err := r.startWatches(ctx); err != nil {
		return err
	}
	if r.needsProxy() {
		if err := r.observeWrites(observing); err != nil {
			return err
		}
	}
	r.SampleInventory(ctx)
	r.observers.Go(func() { r.keepCounting(observing) })
	r.sampleEvery(observing, loadEvery, r.sampleLoad)
	r.sampleEvery(observing, inventoryEvery, r.SampleInventory)
	for _, name := range r.ClusterNames {
		r.observers.Go(func() { r.keepProbing(observing, name) })
	}
	if len(r.Provider.WorkloadManifests) > 0 && !r.adopted {
		for _, name := range r.ClusterNames {
			r.observers.Go(func() { r.keepAddingOn(observing, r.Namespace, name) })
		}
		// Whoever made the bystander did not wait for its endpoint.
		if r.Bystander != "" {
			r.observers.Go(func() { r.keepAddingOn(observing, r.Bystander, r.Bystander) })
		}
	}
	if r.Proxied && !r.adopted {
		r.observers.Go(func() { r.tallyWrites(observing, r.Namespace) })
		if r.Bystander != "" {
			r.observers.Go(func() { r.tallyWrites(observing, r.Bystander) })
		}
	}
	return nil
}

func (r *run) sampleEvery(ctx context.Context, interval time.Duration, sample func(context.Context)) {
	sampleOnce := func() { sample(ctx) }
	r.observers.Go(func() { every(ctx, interval, sampleOnce) })
}
