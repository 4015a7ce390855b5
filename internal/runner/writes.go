package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// needsProxy holds if the scenario reads or intercepts the managers' writes.
func (r *run) needsProxy() bool { return steps.Summary(r.Provider.Catalog, r.Scenario).NeedsProxy }

// observeWrites records the managers' writes for as long as observing lasts. The proxy's rules end with it.
func (r *run) observeWrites(observing context.Context) error {
	if r.Host == nil {
		return errors.New("this management cluster has no proxy")
	}
	stream, err := r.Host.Writes(observing, r.Namespace)
	if err != nil {
		return fmt.Errorf("watching the controllers' writes: %w", err)
	}
	r.observers.Go(func() {
		defer stream.Close()
		r.recordWrites(observing, json.NewDecoder(stream))
	})
	return nil
}

func (r *run) recordWrites(ctx context.Context, decoder *json.Decoder) {
	for {
		var write timeline.Write
		if err := decoder.Decode(&write); err != nil {
			r.recordProblem(ctx, fmt.Errorf("watching the controllers' writes: %w", err))
			return
		}
		if write.Foreign {
			r.recorder.Record(timeline.Event{Withheld: write.Kind})
			continue
		}
		if write.Error != "" {
			r.recordFatal(ctx, fmt.Errorf("the fault %s: %s", write.Fault, write.Error))
		}
		r.recorder.Record(timeline.Event{Write: &write})
	}
}

// A kind that gets burstSize writes within tallyEvery is in a burst of them.
// A slower pace is a controller's ordinary resync.
const (
	tallyEvery = 3 * time.Second
	burstSize  = 3
)

// tallyWrites records bursts of writes to a cluster at rest. Those that change nothing reach no watch.
func (r *run) tallyWrites(ctx context.Context, namespace string) {
	var last map[string]hostapi.Tally
	every(ctx, tallyEvery, func() {
		if !r.stateIs(func(s *timeline.State) bool { return s.Rest(namespace) != nil }) {
			last = nil
			return
		}
		now, err := r.Host.Tallies(ctx, namespace)
		if err != nil && ctx.Err() == nil {
			r.recordProblem(ctx, fmt.Errorf("counting the controllers' writes: %w", err))
		}
		if last != nil {
			r.recordBursts(namespace, last, now)
		}
		last = now
	})
}

func (r *run) recordBursts(namespace string, last, now map[string]hostapi.Tally) {
	for _, kind := range slices.Sorted(maps.Keys(now)) {
		requests := now[kind].Requests - last[kind].Requests
		if requests >= burstSize {
			change := timeline.Change{Kind: kind, Namespace: namespace, Requests: requests, By: now[kind].By}
			r.recorder.Record(timeline.Event{Change: &change})
		}
	}
}
