package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Measurement sets the time that something took beside its bound.
type Measurement struct {
	Invariant chaos.Invariant
	Of        chaos.Role
	// Took equals Bound when the bound was missed.
	Took, Bound time.Duration
	Met         bool
}

func rulesOf(w timeline.Window) windowRules { return invariantNamed(w.Invariant).window }

// Satisfied reports whether a window's invariant is met in a state.
// The runner waits on the same test that the judge applies.
func Satisfied(s *timeline.State, w timeline.Window) bool {
	satisfied := rulesOf(w).satisfied
	return satisfied != nil && satisfied(s, w)
}

// Over reports whether a window can close before its deadline. What a deletion under way is about to
// take satisfies it only if that is still there at the end.
func Over(s *timeline.State, w timeline.Window) bool {
	rules := rulesOf(w)
	if rules.refuted != nil && rules.refuted(s) {
		return true
	}
	if rules.mustLast || !Satisfied(s, w) {
		return false
	}
	return rules.mayNotLast == nil || !rules.mayNotLast(s, w)
}

// JudgedAfterwards holds for a window that is never met or missed while it is open. The judge looks back over it.
func JudgedAfterwards(w timeline.Window) bool { return rulesOf(w).satisfied == nil }

// MissIsHang holds for a window which, if it is missed, leaves something stuck in deletion.
func MissIsHang(w timeline.Window) bool { return rulesOf(w).missIsHang }

// Measured holds for the windows whose times a result lists.
func Measured(w timeline.Window) bool {
	measured := rulesOf(w).measured
	return measured != nil && measured(w)
}

func (j *Judgement) judgeWindows(t *timeline.Timeline) {
	for _, e := range t.Events {
		if e.Window == nil {
			continue
		}
		w := *e.Window
		took, found := judgeWindow(t, w, e.At)
		for i := range found.violations {
			found.violations[i].window = e.Window
		}
		j.add(found)
		if Measured(w) {
			bound := w.Bound + w.More
			j.Measurements = append(j.Measurements, Measurement{
				Invariant: w.Invariant,
				Of:        w.Of,
				Took:      min(took, bound),
				Bound:     bound,
				Met:       len(found.violations) == 0,
			})
		}
		if w.More > 0 {
			more := w.More.Round(time.Second)
			note := fmt.Sprintf("the machine was starved, so %s was given %s more", w.Invariant, more)
			j.Notes = append(j.Notes, note)
		}
	}
}

// judgeWindow weighs one window alone, and returns the time that it took. It was recorded at the given time.
func judgeWindow(t *timeline.Timeline, w timeline.Window, recorded time.Duration) (time.Duration, findings) {
	rules := rulesOf(w)
	if rules.judge != nil {
		return rules.judge(t, w, recorded)
	}
	if rules.satisfied == nil {
		return recorded - w.From, notJudged(w, "this release has no test for it")
	}
	if t.Revision == 0 {
		w.Since = rules.guessSince(t, w)
	}
	closed := min(recorded, w.Deadline())
	if w.Closed > 0 {
		closed = min(closed, w.Closed)
	}

	s, metSince, met := rules.replay(t, w, closed)
	took := closed - w.From
	switch {
	case met && rules.mustLast:
		return max(metSince-w.From, 0), findings{problems: brokenWatches(s, w)}
	case met:
		return max(metSince-w.From, 0), findings{}
	case len(brokenWatches(s, w)) > 0:
		return took, findings{problems: brokenWatches(s, w)}
	case closed < w.Deadline():
		problem := fmt.Sprintf("%s was not shown, and the record ends before its bound did", w.Invariant)
		return took, findings{problems: []string{problem}}
	}

	bound := w.Bound + w.More
	found := rules.missed(s, w, bound.Round(time.Second))
	doubt := starved(t, w)
	for i := range found.violations {
		found.violations[i].doubt = doubt
	}
	return bound, found
}

// guessSince works out what a record of revision 0 does not say.
func (rules windowRules) guessSince(t *timeline.Timeline, w timeline.Window) time.Duration {
	if rules.sinceInRevision0 == nil {
		return w.From
	}
	return rules.sinceInRevision0(t, w)
}

// replay returns the state at a window's close, and since when its invariant has been met.
func (rules windowRules) replay(
	t *timeline.Timeline, w timeline.Window, closed time.Duration,
) (s *timeline.State, since time.Duration, met bool) {
	if rules.testedOnce {
		s = t.Replay(closed, nil)
		return s, closed, rules.satisfied(s, w)
	}
	s = t.Replay(closed, func(e timeline.Event, s *timeline.State) {
		metNow := rules.satisfied(s, w)
		if metNow && !met {
			since = e.At
		}
		met = metNow
	})
	return s, since, met
}

// brokenWatches returns a problem for each watch that is broken.
func brokenWatches(s *timeline.State, w timeline.Window) []string {
	var problems []string
	for _, of := range slices.Sorted(maps.Keys(s.Blind)) {
		if of == timeline.InventoryWatch && !rulesOf(w).needsInventory {
			continue
		}
		why := fmt.Sprintf("the watch on %s was broken: %s", of, s.Blind[of])
		problems = append(problems, notJudged(w, why).problems...)
	}
	return problems
}
