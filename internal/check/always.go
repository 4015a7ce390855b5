package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// always: a step's expression is true for the whole of the bound.
func always() invariant {
	return invariant{
		name:   chaos.Always,
		step:   stepRules{hasExpression: true, validate: needsTarget, open: openNow},
		window: windowRules{judge: trueThroughout, mustLast: true, refuted: expressionRefuted},
	}
}

func expressionRefuted(s *timeline.State) bool { return s.Value.Refuted() }

func trueThroughout(t *timeline.Timeline, w timeline.Window, recorded time.Duration) (time.Duration, findings) {
	events := valuesOfStep(t, min(recorded, w.Deadline()))
	for _, e := range events {
		if e.Value.Refuted() {
			after := max(e.At-w.From, 0)
			what := fmt.Sprintf("was not true after %s; %s", after.Round(100*time.Millisecond), e.Value)
			return after, violated(refutation(t.Header, w, "NotAlwaysTrue", what))
		}
	}
	var last *timeline.Value
	for _, e := range events {
		last = e.Value
		if last.Unseen != "" {
			return w.Bound, notJudged(w, "for a time "+last.String())
		}
	}
	if !slices.ContainsFunc(events, func(e timeline.Event) bool { return e.Value.Shown() }) {
		return w.Bound, notJudged(w, last.String())
	}
	return w.Bound, findings{}
}

// valuesOfStep returns the values, up to a time, of the expression of the step that was then in hand.
func valuesOfStep(t *timeline.Timeline, until time.Duration) []timeline.Event {
	var values []timeline.Event
	for _, e := range t.Events {
		switch {
		case e.At > until:
			return values
		case e.Step != nil && !e.Step.Done:
			values = nil
		case e.Value != nil:
			values = append(values, e)
		}
	}
	return values
}
