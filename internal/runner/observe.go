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
	if err := r.startWatches(ctx, observing); err != nil {
		return err
	}
	if r.needsProxy() {
		if err := r.observeWrites(observing); err != nil {
			return err
		}
	}
	r.SampleInventory(ctx)
	r.background.Go(func() {
		every(observing, loadEvery, func() { r.sampleLoad(observing) })
	})
	r.background.Go(func() {
		every(observing, inventoryEvery, func() { r.SampleInventory(observing) })
	})
	for _, name := range r.ClusterNames {
		r.background.Go(func() { r.keepProbing(observing, name) })
	}
	for _, namespace := range []string{r.Namespace, r.Bystander} {
		if r.Proxied && namespace != "" && !r.adopted {
			r.background.Go(func() { r.keepTally(observing, namespace) })
		}
	}
	return nil
}

// every calls sample after each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, sample func()) {
	for pause(ctx, interval) == nil {
		sample()
	}
}
