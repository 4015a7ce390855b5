package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var clusterReady = chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}

// describeSteps words each step much as a file does.
func describeSteps(steps []chaos.Step) (described []string) {
	for _, s := range steps {
		fields := [][2]string{{"when", s.When.String()}, {"create", string(s.Create)}, {"delete", string(s.Delete)}, {"inject", s.Inject},
			{"confirm", s.Confirm}, {"lift", s.Lift}, {"hold", s.Hold}, {"expect", string(s.Expect)}, {"of", string(s.Of)}}
		var words []string
		for _, field := range fields {
			if field[1] != "" {
				words = append(words, field[0], field[1])
			}
		}
		described = append(described, strings.Join(words, " "))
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
	return r.collectProofs(ctx)
}

func (r *run) take(ctx context.Context, step chaos.Step) error {
	if step.When != (chaos.Trigger{}) {
		if err := r.awaitTrigger(ctx, step); err != nil {
			return err
		}
	}
	// A step that races with the cluster must not be kept waiting.
	racing := step.Before != chaos.Trigger{}
	if !racing && (step.Delete != "" || step.Inject != "") {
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
	if err := r.doAction(ctx, step); err != nil {
		return err
	}
	// A kill is over only when the controller is back, by when the cluster may rightly have moved on.
	if lateAlready || step.Inject != faults.KillController && late() {
		return fmt.Errorf("it came too late: %s", step.Before)
	}
	return nil
}

func (r *run) doAction(ctx context.Context, step chaos.Step) error {
	switch {
	case step.Create != "":
		return r.create(ctx)
	case step.Delete != "":
		return r.delete(ctx, step.Delete, step.Foreground)
	case step.Inject != "":
		return r.inject(ctx, step)
	case step.Confirm != "":
		return r.confirm(ctx, step.Confirm)
	case step.Lift != "":
		return r.liftNamed(ctx, step.Lift)
	case step.Hold != "":
		return r.hold(ctx, step)
	case step.Expect != "":
		return r.expect(ctx, step)
	}
	return nil
}

func (r *run) awaitTrigger(ctx context.Context, step chaos.Step) error {
	t := step.When
	waiting, cancel := r.within(ctx, scenarios.WaitCluster)
	defer cancel()
	if err := r.awaitSetup(waiting, func(s *timeline.State) bool { return s.HoldsSince(t, s.Cutoff) }); err != nil {
		return fmt.Errorf("never saw %s: %w%s", t, err, timeline.Read(r.recorder, check.Complaint))
	}
	if t.State == chaos.Ready {
		r.sampleInventory(ctx) // What is ready is the baseline for what follows.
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
	r.act(timeline.Action{Verb: timeline.Saw, Subject: t.String()})
	return context.Cause(ctx)
}

func (r *run) hold(ctx context.Context, step chaos.Step) error {
	holding, cancel := r.within(ctx, step.Hold)
	defer cancel()
	_ = r.awaitState(holding, func(s *timeline.State) bool { return step.Until != chaos.Trigger{} && s.Shown(step.Until) }) // Either end will do.
	r.act(timeline.Action{Verb: timeline.Waited, Subject: step.Hold})
	return context.Cause(ctx)
}
