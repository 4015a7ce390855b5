package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var (
	noTrigger     = chaos.Trigger{}
	clusterReady  = chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}
	namespaceGone = chaos.Trigger{Role: chaos.Namespace, State: chaos.Gone}
)

func (r *run) takeSteps(ctx context.Context) error {
	for i := range r.filled.Steps {
		step := r.filled.Steps[i] // A new claim fills the later steps anew.
		// After a hang only a lift, which is how a workaround is tried, can change anything.
		if r.hung && step.Lift == "" {
			return nil
		}
		r.hung = false
		number := i + 1
		r.recorder.Record(timeline.Event{Step: &timeline.Step{Number: number}})
		if err := r.takeStep(ctx, step); err != nil {
			return fmt.Errorf("step %d: %w", number, err)
		}
		// Not sooner, since a lift would start the step's bound anew.
		if err := r.liftMissed(ctx); err != nil {
			return fmt.Errorf("step %d: %w", number, err)
		}
		r.recorder.Record(timeline.Event{Step: &timeline.Step{Number: number, Done: true}})
	}
	return r.AwaitProofs(ctx)
}

func (r *run) takeStep(ctx context.Context, step chaos.Step) error {
	if step.When != noTrigger {
		if err := r.awaitTrigger(ctx, step); err != nil {
			return err
		}
	}
	// A step that races with the cluster is not kept waiting until that is at rest.
	if step.Before != noTrigger {
		return r.race(ctx, step)
	}
	if steps.Disturbs(step) {
		if err := r.checkLiveCluster(ctx); err != nil {
			return err
		}
	}
	return steps.Run(ctx, r, step)
}

// race takes an action that must come before something else has happened.
func (r *run) race(ctx context.Context, step chaos.Step) error {
	if steps.Disturbs(step) {
		if err := r.watchHandover(ctx); err != nil {
			return err
		}
	}
	cutoff := timeline.Read(r.recorder, func(s *timeline.State) time.Duration { return s.Cutoff })
	happened := func(s *timeline.State) bool { return s.HoldsSince(step.Before, cutoff) }

	// It is asked on both sides of the action, which can itself end a state such as ready.
	late := r.stateIs(happened)
	if err := steps.Run(ctx, r, step); err != nil {
		return err
	}
	// A kill is over only when the manager is back, by when the cluster may rightly have moved on.
	fault := r.Provider.Catalog.Of(step)
	waitedForManager := fault.KillsManager && !fault.Armed
	if !late && !waitedForManager {
		late = r.stateIs(happened)
	}
	if late {
		return fmt.Errorf("it came too late: %s", step.Before)
	}
	return nil
}

func (r *run) awaitTrigger(ctx context.Context, step chaos.Step) error {
	trigger := step.When
	waiting, cancel := r.withinSetup(ctx)
	defer cancel()
	err := r.awaitSetup(waiting, func(s *timeline.State) bool { return s.HoldsSince(trigger, s.Cutoff) })
	if err != nil {
		complaint := timeline.Read(r.recorder, func(s *timeline.State) string {
			return check.ComplaintAbout(s, trigger.Role)
		})
		stall := r.describeStall(ctx, r.Namespace, r.ClusterNames[0])
		return fmt.Errorf("never saw %s: %w%s%s", trigger, err, complaint, stall)
	}
	if trigger.State == chaos.Ready {
		r.SampleInventory(ctx) // What is ready is the baseline for what follows.
	}
	err = r.awaitSetup(waiting, func(s *timeline.State) bool { return s.Shown(trigger) })
	if err != nil {
		return fmt.Errorf("never saw %s borne out by the endpoint, the inventory and the watches: %w%s",
			trigger, err, timeline.Read(r.recorder, check.Complaint))
	}
	if trigger == clusterReady {
		r.dump()
		if step.Before == noTrigger {
			if err := r.awaitAddOns(ctx); err != nil {
				return err
			}
			r.awaitCalmBystander(ctx)
		}
	}
	r.Act(timeline.Action{Verb: timeline.Saw, Subject: trigger.String()})
	return context.Cause(ctx)
}
