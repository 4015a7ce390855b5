package explore

import (
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// This file is the search around a scenario. Each step that creates or upsets the cluster starts a phase,
// and a fault at one of its points is injected just before that step.

func expectsRecovery(step chaos.Step) bool {
	return step.Expect == chaos.Recovers && step.Of != chaos.Endpoint
}

// recordingAround returns the scenario that records a base. For each of its steps, it also returns the number of the
// base's step that it is, or follows.
func recordingAround(base chaos.Scenario) (s chaos.Scenario, numbers []int) {
	s = chaos.Scenario{
		Name:        "explore/fault-free",
		Description: "Record the writes and cloud calls of " + base.Name + ".",
		Cluster:     base.Cluster,
		Alone:       base.Alone,
		Steps:       []chaos.Step{{Inject: faults.RecordWrites}},
	}
	numbers = []int{0}
	for i, step := range base.Steps {
		s.Steps = append(s.Steps, step)
		numbers = append(numbers, i+1)
		if expectsRecovery(step) {
			// The garbage collector has yet to take what the last Machine left, which must not be counted.
			s.Steps = append(s.Steps, chaos.Step{Hold: e2econfig.WaitHold})
			numbers = append(numbers, i+1)
		}
	}
	return s, numbers
}

// An aroundBuilder turns the events of one run of a scenario into points.
type aroundBuilder struct {
	lifecycleBuilder
	numbers []int
	// number is that of the base's step in hand, and started holds once that has started a phase.
	number  int
	started bool
	// reachable means that a fault which waits for a write can still meet it: a lift or an expect waits for its proof.
	reachable bool
}

func lifecycleAround(base *chaos.Scenario, record *timeline.Timeline) Lifecycle {
	b := &aroundBuilder{}
	_, b.numbers = recordingAround(*base)
	b.lifecycle = Lifecycle{base: base, CountsAfter: map[int]map[string]int{}}
	record.Replay(record.Duration(), b.add)
	return b.lifecycle
}

func (b *aroundBuilder) add(event timeline.Event, state *timeline.State) {
	switch {
	case event.Step != nil && !event.Step.Done:
		b.number = b.numbers[event.Step.Number-1]
		b.started = false
		if b.number > 0 && b.step().Create != "" {
			b.start(state) // Its action is recorded only after the first writes.
		}
	case b.number == 0:
	case event.Step != nil:
		b.endStep(event.Step.Number, state)
	case event.Action != nil && event.Action.Done() != "" && !b.started:
		b.start(state)
	case event.Action != nil && event.Action.Verb == timeline.Lifting:
		b.reachable = false
	case b.reachable:
		b.observe(event)
	}
}

func (b *aroundBuilder) step() chaos.Step { return b.lifecycle.base.Steps[b.number-1] }

func (b *aroundBuilder) start(state *timeline.State) {
	b.started = true
	b.reachable = true
	step := b.step()
	deletesCluster := slices.Contains([]chaos.Role{chaos.Cluster, chaos.Namespace, chaos.Manifest}, step.Delete)
	wasDeleted := step.Create == "" && state.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Deleting})
	b.startPhase(Point{Step: b.number, Action: steps.Key(step), Teardown: deletesCluster || wasDeleted})
}

func (b *aroundBuilder) endStep(recorded int, state *timeline.State) {
	if b.step().Expect != "" {
		b.reachable = false
	}
	if expectsRecovery(b.step()) {
		b.lifecycle.CountsAfter[b.number] = state.ObjectCounts() // The hold that follows it comes last.
	}
	if recorded == len(b.numbers) {
		b.number = 0 // The teardown that ends every scenario is the plain lifecycle's to search.
	}
}

// stepsAround returns the base's steps, with a plan's faults among them.
func (l Lifecycle) stepsAround(p Plan, inject injector) []chaos.Step {
	last := p[len(p)-1]
	var all []chaos.Step
	for i, step := range l.base.Steps {
		number := i + 1
		// The latest comes first, so that a step which names a held fault finds that one.
		for _, f := range slices.Backward(p) {
			if f.Step != number {
				continue
			}
			// A write from before the trigger belongs to the last phase.
			injection := inject(f)
			injection.When, injection.Before = step.When, step.Before
			step.When = chaos.Trigger{}
			all = append(all, injection)
		}
		all = append(all, step)
		if last.deletesCluster() && last.Step == number {
			// The teardown that ends every scenario lifts the base's own faults, and then judges this one.
			return append(all, l.deleteWhileHeld(last)...)
		}
		if counts := l.CountsAfter[number]; len(counts) > 0 {
			all = append(all, chaos.Step{Expect: chaos.SameState, Counts: counts, Within: e2econfig.WaitNoLeak})
		}
	}
	return all
}
