package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Bound implements steps.Runner. It is only given keys that validation has checked or that have defaults.
func (r *run) Bound(key string) time.Duration {
	bound, _ := r.Provider.Intervals.Bound(r.Scenario.Name, key)
	return bound
}

// Within implements steps.Runner.
func (r *run) Within(ctx context.Context, key string) (context.Context, context.CancelFunc) {
	bound := r.Bound(key)
	return context.WithTimeoutCause(ctx, bound, fmt.Errorf("%s (%s) ran out", key, bound))
}

// withinSetup is Within for a wait that lasts until a cluster is ready.
func (r *run) withinSetup(ctx context.Context) (context.Context, context.CancelFunc) {
	bound := r.Provider.Intervals.Setup(r.Scenario.Name)
	if bound == r.Bound(e2econfig.WaitCluster) {
		return r.Within(ctx, e2econfig.WaitCluster)
	}
	const format = "wait-cluster, wait-control-plane and wait-worker-nodes (%s together) ran out"
	return context.WithTimeoutCause(ctx, bound, fmt.Errorf(format, bound))
}

// AwaitState implements steps.Runner.
func (r *run) AwaitState(ctx context.Context, test func(*timeline.State) bool) error {
	return r.recorder.Await(ctx, func() bool { return r.stateIs(test) })
}

// awaitSetup is AwaitState for set-up, which can fail for good.
func (r *run) awaitSetup(ctx context.Context, test func(*timeline.State) bool) error {
	var failure error
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		if test(s) {
			return true
		}
		failure = r.setupFailure(s)
		return failure != nil
	})
	return cmp.Or(failure, err)
}

// setupFailure finds a condition that the profile says a cluster never recovers from.
func (r *run) setupFailure(s *timeline.State) error {
	for _, o := range slices.Backward(timeline.Present(s.Objects)) {
		for _, failure := range r.Provider.SetupFailures {
			condition := o.Condition(failure.Type)
			if condition.Type != "" && condition.Reason == failure.Reason {
				return fmt.Errorf("%s says %s", o, condition)
			}
		}
	}
	return nil
}

// letPass lets time pass, where what is awaited is that nothing happens.
func letPass(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// every calls sample after each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, sample func()) {
	for letPass(ctx, interval) == nil {
		sample()
	}
}
