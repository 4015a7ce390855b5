package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/policy"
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

// Satisfied reports whether a window's invariant is met in a state.
// The runner waits on the same test that the judge applies.
func Satisfied(s *timeline.State, w timeline.Window) bool {
	switch w.Invariant {
	case chaos.Terminates:
		return !slices.ContainsFunc(w.UIDs, func(uid string) bool { return s.ByUID(uid) == nil || !s.ByUID(uid).Gone })
	case chaos.Recovers:
		return recovered(s, w)
	case chaos.Visible:
		return pointedAt(s, w)
	case chaos.SameState:
		return len(s.Blind) == 0 && s.ListedAnew() && len(differences(s, w)) == 0
	case chaos.Settles:
		return settled(s, w)
	case chaos.NoLeak:
		violations, _ := leaksIn(s, w)
		return len(violations) == 0
	default:
		return false
	}
}

// Over reports whether a window can close before its deadline. What a deletion under way is about to
// take satisfies it only if that is still there at the end.
func Over(s *timeline.State, w timeline.Window) bool {
	switch {
	case mustLast(w) || !Satisfied(s, w):
		return false
	case w.Invariant == chaos.SameState:
		return !slices.ContainsFunc(timeline.Present(s.Objects), func(o *timeline.Tracked) bool {
			return o.Deleting && o.Namespace == s.Namespace
		})
	case w.Invariant == chaos.Recovers && w.Of == chaos.Endpoint:
		return !endpointDoomed(s)
	}
	return true
}

// mustLast holds for a window in which a condition must last, or nothing must go, to the end.
func mustLast(w timeline.Window) bool {
	return w.Invariant == chaos.Visible || w.Invariant == chaos.NoCollateral
}

func (j *Judgement) judgeWindows(t *timeline.Timeline) {
	for _, e := range t.Events {
		if e.Window == nil {
			continue
		}
		w := *e.Window
		took, violations := j.judgeWindow(t, w, e.At)
		if w.Measured() {
			bound := w.Bound + w.More
			j.Measurements = append(j.Measurements, Measurement{Invariant: w.Invariant, Of: w.Of, Took: min(took, bound), Bound: bound, Met: len(violations) == 0})
		}
		if w.More > 0 {
			j.Notes = append(j.Notes, fmt.Sprintf("the machine was starved, so %s was given %s more", w.Invariant, w.More.Round(time.Second)))
		}
		for _, v := range violations {
			v.span = e.Window
			j.Violations = append(j.Violations, v)
		}
	}
}

// judgeWindow weighs one window alone. It was recorded at the given time.
func (j *Judgement) judgeWindow(t *timeline.Timeline, w timeline.Window, recorded time.Duration) (time.Duration, []Violation) {
	switch w.Invariant {
	case chaos.NoCollateral:
		j.doubtIfBlind(t.Replay(w.Deadline(), nil), w)
		return w.Bound, destroyedMeanwhile(t, w)
	case chaos.NoLeak:
		// A sweep takes time, so the last one counts even if it ended past the deadline. No load excuses a leak.
		violations, notes := leaksIn(t.Replay(recorded, nil), w)
		j.Notes = append(j.Notes, notes...)
		return recorded - w.From, violations
	case chaos.Terminates, chaos.Recovers, chaos.Visible, chaos.SameState, chaos.Settles:
	default:
		j.addProblem("%s could not be judged, since this release has no test for it", w.Invariant)
		return recorded - w.From, nil
	}
	if t.Revision == 0 {
		w.Since = sinceInRevision0(t, w)
	}
	closed := min(recorded, w.Deadline())
	if w.Closed > 0 {
		closed = min(closed, w.Closed)
	}
	s, metSince, met := replayWindow(t, w, closed)
	switch {
	case met:
		if mustLast(w) {
			j.doubtIfBlind(s, w)
		}
		return max(metSince-w.From, 0), nil
	case j.doubtIfBlind(s, w):
		return closed - w.From, nil
	case closed < w.Deadline():
		j.addProblem("%s was not shown, and the record ends before its bound did", w.Invariant)
		return closed - w.From, nil
	}
	violations := j.missed(s, w)
	starved := Starved(t, w)
	for i := range violations {
		violations[i].doubt = starved
	}
	return w.Bound + w.More, violations
}

// sinceInRevision0 works out what such a record does not say.
func sinceInRevision0(t *timeline.Timeline, w timeline.Window) time.Duration {
	if w.Invariant == chaos.Visible {
		return firstCause(t.Replay(w.From, nil))
	}
	return w.From
}

// replayWindow returns the state at a window's close, and since when its invariant has been met.
func replayWindow(t *timeline.Timeline, w timeline.Window, closed time.Duration) (s *timeline.State, since time.Duration, met bool) {
	if w.Invariant == chaos.Settles {
		s = t.Replay(closed, nil) // It is not timed, and a hot loop makes many events.
		return s, closed, Satisfied(s, w)
	}
	s = t.Replay(closed, func(e timeline.Event, s *timeline.State) {
		now := Satisfied(s, w)
		if now && !met {
			since = e.At
		}
		met = now
	})
	return s, since, met
}

// doubtIfBlind adds a problem if a watch was broken, and reports whether one was.
func (j *Judgement) doubtIfBlind(s *timeline.State, w timeline.Window) bool {
	for _, of := range slices.Sorted(maps.Keys(s.Blind)) {
		j.addProblem("%s could not be judged, since the watch on %s was broken: %s", w.Invariant, of, s.Blind[of])
	}
	return len(s.Blind) > 0
}

// missed says what was wrong when a bound ran out.
func (j *Judgement) missed(s *timeline.State, w timeline.Window) []Violation {
	bound := (w.Bound + w.More).Round(time.Second)
	switch w.Invariant {
	case chaos.Terminates:
		return stuck(s, w.UIDs, bound)
	case chaos.Settles:
		return restless(s, w)
	case chaos.Visible:
		kind, object := subject(s, w.Of)
		return []Violation{{Invariant: w.Invariant, Object: object, Kind: kind, Reason: "NoCondition",
			Message: fmt.Sprintf("no condition points at it after %s%s", bound, Complaint(s))}}
	case chaos.SameState:
		if !s.ListedAnew() {
			j.addProblem("%s could not be judged, since the inventory gave no listing within its bound", w.Invariant)
			return nil
		}
		return stateDiffers(s, w, bound)
	}
	if why := unobserved(s, w); why != "" {
		j.addProblem("%s could not be judged, since %s within its bound", w.Invariant, why)
		return nil
	}
	return []Violation{notRecovered(s, w, bound)}
}

func stuck(s *timeline.State, uids []string, bound time.Duration) []Violation {
	var violations []Violation
	for _, uid := range uids {
		if s.ByUID(uid) == nil {
			violations = append(violations, Violation{Invariant: chaos.Terminates, Object: uid, Reason: "NeverSeen", Message: "the object was never observed"})
		}
	}
	for _, b := range diagnose.Blockers(s, uids) {
		v := Violation{Invariant: chaos.Terminates, Object: b.Object.String(), Kind: b.Object.Kind, Reason: b.Reason,
			Message: fmt.Sprintf("still there after %s: %s", bound, b.Detail)}
		if !s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Reconciled}) {
			v.Cause = policy.NeverFinalized
		}
		violations = append(violations, v)
	}
	return violations
}

func subject(s *timeline.State, role chaos.Role) (kind, object string) {
	if role == chaos.Endpoint {
		role = chaos.Cluster
	}
	objects := s.InRole(role)
	// One that an earlier step removed is not what this one is about.
	if i := slices.IndexFunc(objects, func(o *timeline.Tracked) bool { return !o.Past(s.Cutoff) }); i >= 0 {
		objects = objects[i:]
	}
	if len(objects) > 0 {
		return objects[0].Kind, objects[0].String()
	}
	return string(role), string(role)
}

// Complaint returns what the first unwell cluster, or its probe, has to say.
func Complaint(s *timeline.State) string {
	for _, cluster := range s.InRole(chaos.Cluster) {
		for _, conditionType := range []string{"Deleting", "Available", "Ready"} {
			if c := cluster.Condition(conditionType); c.Type != "" && c.Abnormal() {
				return "; the Cluster says " + c.String()
			}
		}
		if p := s.Probes[cluster.Name]; p.Error != "" {
			return "; its endpoint gives " + p.Error
		}
	}
	return ""
}
