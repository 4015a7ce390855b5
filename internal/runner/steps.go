package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var clusterReady = chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}

func describeSteps(s chaos.Scenario) []string {
	var described []string
	for _, step := range s.Steps {
		described = append(described, steps.Describe(step))
	}
	return described
}

func (r *run) takeSteps(ctx context.Context) error {
	for i, step := range r.Scenario.Steps {
		// After a hang only a lift, which is how a workaround is tried, can change anything.
		if r.hung && step.Lift == "" {
			return nil
		}
		r.hung = false
		r.recorder.Record(timeline.Event{Step: &timeline.Step{Number: i + 1}})
		if err := r.take(ctx, step); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
		r.recorder.Record(timeline.Event{Step: &timeline.Step{Number: i + 1, Done: true}})
	}
	return r.AwaitProofs(ctx)
}

func (r *run) take(ctx context.Context, step chaos.Step) error {
	if step.When != (chaos.Trigger{}) {
		if err := r.awaitTrigger(ctx, step); err != nil {
			return err
		}
	}
	// A step that races with the cluster must not be kept waiting.
	racing := step.Before != chaos.Trigger{}
	if !racing && steps.Disturbs(step) {
		if err := r.checkLiveCluster(ctx); err != nil {
			return err
		}
	}
	cutoff := timeline.Read(r.recorder, func(s *timeline.State) time.Duration { return s.Cutoff })
	late := func() bool {
		return racing && timeline.Read(r.recorder, func(s *timeline.State) bool { return s.HoldsSince(step.Before, cutoff) })
	}
	// Asked on both sides of the action, which can itself end a state such as ready.
	lateAlready := late()
	if err := steps.Run(ctx, r, step); err != nil {
		return err
	}
	// A kill is over only when the controller is back, by when the cluster may rightly have moved on.
	fault := r.Provider.Catalog.Definitions[step.Inject]
	if lateAlready || (!fault.KillsManager || fault.Armed) && late() {
		return fmt.Errorf("it came too late: %s", step.Before)
	}
	return nil
}

func (r *run) awaitTrigger(ctx context.Context, step chaos.Step) error {
	t := step.When
	waiting, cancel := r.Within(ctx, e2econfig.WaitCluster)
	defer cancel()
	if err := r.awaitSetup(waiting, func(s *timeline.State) bool { return s.HoldsSince(t, s.Cutoff) }); err != nil {
		return fmt.Errorf("never saw %s: %w%s", t, err, timeline.Read(r.recorder, check.Complaint))
	}
	if t.State == chaos.Ready {
		r.SampleInventory(ctx) // What is ready is the baseline for what follows.
	}
	if err := r.awaitSetup(waiting, func(s *timeline.State) bool { return s.Shown(t) }); err != nil {
		return fmt.Errorf("never saw %s borne out by the endpoint, the inventory and the watches: %w%s", t, err, timeline.Read(r.recorder, check.Complaint))
	}
	if t == clusterReady {
		r.dump()
		if step.Before == (chaos.Trigger{}) {
			r.awaitCalmBystander(ctx)
		}
	}
	r.Act(timeline.Action{Verb: timeline.Saw, Subject: t.String()})
	return context.Cause(ctx)
}
