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
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// observeWrites records the controllers' writes for as long as observing lasts. The proxy's rules end with it.
func (r *run) observeWrites(observing context.Context) error {
	if r.Host == nil {
		return errors.New("this management cluster has no proxy")
	}
	stream, err := r.Host.Writes(observing, r.Namespace)
	if err != nil {
		return fmt.Errorf("watching the controllers' writes: %w", err)
	}
	r.background.Go(func() {
		defer stream.Close()
		for decoder := json.NewDecoder(stream); ; {
			var w timeline.Write
			if err := decoder.Decode(&w); err != nil {
				r.problem(observing, fmt.Errorf("watching the controllers' writes: %w", err), false)
				return
			}
			if w.Error != "" {
				r.problem(observing, fmt.Errorf("the fault %s: %s", w.Fault, w.Error), true)
			}
			r.recorder.Record(timeline.Event{Write: &w})
		}
	})
	return nil
}

// sampleCalls records the calls to the cloud that are new. The caller holds r.sampling.
func (r *run) sampleCalls(ctx context.Context) error {
	if r.Provider.Calls == nil || !r.needsProxy() {
		return nil
	}
	methods, err := r.Provider.Calls(ctx, r.ClusterNames[0])
	if err != nil {
		return fmt.Errorf("listing the calls to the cloud: %w", err)
	}
	for ; r.calls < len(methods); r.calls++ {
		r.recorder.Record(timeline.Event{Call: methods[r.calls]})
	}
	return nil
}

// A kind that gets tallyRun writes within tallyEvery is in a run of them. A slower pace is a controller's ordinary resync.
const (
	tallyEvery = 3 * time.Second
	tallyRun   = 3
)

// keepTally records runs of writes to a cluster at rest. Those that change nothing reach no watch.
func (r *run) keepTally(ctx context.Context, namespace string) {
	var last map[string]hostapi.Tally
	every(ctx, tallyEvery, func() {
		resting := timeline.Read(r.recorder, func(s *timeline.State) bool { return s.Rest(namespace) != nil })
		if !resting {
			last = nil
			return
		}
		now, err := r.Host.Tallies(ctx, namespace)
		if err != nil && ctx.Err() == nil {
			r.problem(ctx, fmt.Errorf("counting the controllers' writes: %w", err), false)
		}
		for _, kind := range slices.Sorted(maps.Keys(now)) {
			if requests := now[kind].Requests - last[kind].Requests; last != nil && requests >= tallyRun {
				r.recorder.Record(timeline.Event{Change: &timeline.Change{Kind: kind, Namespace: namespace, Requests: requests, By: now[kind].By}})
			}
		}
		last = now
	})
}

// Intercept implements faults.Access.
func (r *run) Intercept(ctx context.Context, rule hostapi.Rule, inForce bool) error {
	return r.Host.Intercept(ctx, r.Namespace, rule, inForce)
}

// Wrote implements faults.Access.
func (r *run) Wrote(test func(timeline.Write) bool) bool {
	return timeline.Read(r.recorder, func(s *timeline.State) bool { return slices.ContainsFunc(s.Writes, test) })
}
