package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// CreateBystander makes a job's cluster, which scenarios must leave alone. It does not wait for it.
func (e *Env) CreateBystander(ctx context.Context, job Job) error {
	r, _, stop := e.begin(ctx, job)
	defer stop()
	err := r.prepare(ctx)
	if err == nil {
		err = r.createManifest(ctx)
	}
	return r.redactor.Error(err)
}

// awaitBystander waits until the bystander is ready, or has been harmed.
func (r *run) awaitBystander(ctx context.Context) error {
	waiting, cancel := r.within(ctx, plan.WaitCluster)
	defer cancel()
	err := r.awaitSetup(waiting, func(s *timeline.State) bool {
		return s.BystanderReady() || slices.ContainsFunc(s.Objects, func(o *timeline.Tracked) bool { return o.Namespace == r.Bystander && o.Leaving() })
	})
	if err != nil {
		return fmt.Errorf("the bystander cluster is not ready: %w", err)
	}
	return nil
}

// lookAtBystander records whether the bystander still works. One that never did proves nothing.
func (r *run) lookAtBystander(ctx context.Context) error {
	if err := r.awaitBystander(ctx); err != nil {
		r.problem(ctx, err, false)
		return nil
	}
	for range 3 {
		if r.probe(ctx, r.Bystander, r.Bystander) {
			break
		}
	}
	r.sampleInventory(ctx)
	return context.Cause(ctx)
}
