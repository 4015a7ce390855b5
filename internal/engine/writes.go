package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/capsize-e2e/capsize/internal/control"
	"github.com/capsize-e2e/capsize/internal/faults"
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
func (r *run) sampleCalls(ctx context.Context) {
	if r.Provider.Calls == nil || !faults.UsesWrites(r.Scenario) {
		return
	}
	methods, _ := r.Provider.Calls(ctx, r.ClusterNames[0]) // A cloud that is down fails the inventory too.
	for ; r.calls < len(methods); r.calls++ {
		r.recorder.Record(timeline.Event{Call: methods[r.calls]})
	}
}

// Intercept implements faults.Access.
func (r *run) Intercept(ctx context.Context, rule control.Rule, inForce bool) error {
	return r.Host.Intercept(ctx, r.Namespace, rule, inForce)
}

// Wrote implements faults.Access.
func (r *run) Wrote(test func(timeline.Write) bool) int {
	return timeline.Read(r.recorder, func(s *timeline.State) (count int) {
		for _, w := range s.Writes {
			if test(w) {
				count++
			}
		}
		return count
	})
}
