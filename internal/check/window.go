package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/explain"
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
		return pointedAt(s, w.Of, w.Mentions)
	case chaos.SameState:
		return len(differences(s, w.Counts)) == 0
	case chaos.NoLeak:
		violations, _ := Leaks(s)
		return len(violations) == 0
	default:
		return false
	}
}

func (j *Judgement) judgeWindows(t *timeline.Timeline) {
	for _, e := range t.Events {
		w := e.Window
		if w == nil {
			continue
		}
		var violations []Violation
		took := e.At - w.From
		switch w.Invariant {
		case chaos.NoCollateral:
			j.Violations = append(j.Violations, destroyedMeanwhile(t, *w)...)
			continue
		case chaos.NoLeak:
			// A sweep takes time, so the last one counts even if it ended past the deadline.
			var notes []string
			violations, notes = Leaks(t.Replay(e.At, nil))
			j.Notes = append(j.Notes, notes...)
			if len(violations) == 0 {
				// A creation that was still in flight can land after a clean listing.
				violations, _ = Leftovers(nil, t.Replay(t.Duration(), nil).OwnResources(), t.Policy.AllowedLeftovers)
			}
		default:
			took, violations = judgeBound(t, *w, min(e.At, w.Deadline()))
		}
		m := Measurement{Invariant: w.Invariant, Of: w.Of, Took: min(took, w.Bound), Bound: w.Bound, Met: len(violations) == 0}
		j.Measurements = append(j.Measurements, m)
		for _, v := range violations {
			v.span = w
			j.Violations = append(j.Violations, v)
		}
	}
}

// judgeBound finds since when a window's invariant has been met at its close.
func judgeBound(t *timeline.Timeline, w timeline.Window, closed time.Duration) (time.Duration, []Violation) {
	var since time.Duration
	met := false
	s := t.Replay(closed, func(e timeline.Event, s *timeline.State) {
		now := Satisfied(s, w)
		if now && !met {
			since = e.At
		}
		met = now
	})
	if met {
		return max(since-w.From, 0), nil
	}
	bound := w.Bound.Round(time.Second)
	switch w.Invariant {
	case chaos.Terminates:
		return w.Bound, stuck(s, w)
	case chaos.SameState:
		kind, object := subject(s, chaos.Cluster)
		return w.Bound, []Violation{{Invariant: w.Invariant, Object: object, Kind: kind, Reason: "StateDiffers",
			Message: fmt.Sprintf("after %s it has %s", bound, strings.Join(differences(s, w.Counts), ", "))}}
	case chaos.Visible:
		kind, object := subject(s, w.Of)
		return w.Bound, []Violation{{Invariant: w.Invariant, Object: object, Kind: kind, Reason: "NoCondition",
			Message: fmt.Sprintf("no condition points at it after %s%s", bound, Complaint(s))}}
	default:
		kind, object := subject(s, w.Of)
		return w.Bound, []Violation{{Invariant: w.Invariant, Object: object, Kind: kind, Reason: "NotRecovered",
			Message: fmt.Sprintf("not back after %s%s", bound, whyDown(s, w.Of))}}
	}
}

func stuck(s *timeline.State, w timeline.Window) []Violation {
	var violations []Violation
	for _, uid := range w.UIDs {
		if s.ByUID(uid) == nil {
			violations = append(violations, Violation{Invariant: chaos.Terminates, Object: uid, Reason: "NeverSeen", Message: "the object was never observed"})
		}
	}
	for _, b := range explain.Blockers(s, w.UIDs) {
		violations = append(violations, Violation{Invariant: chaos.Terminates, Object: b.Object.String(), Kind: b.Object.Kind, Reason: b.Reason,
			Message: fmt.Sprintf("still there after %s: %s", w.Bound.Round(time.Second), b.Detail)})
	}
	return violations
}

func differences(s *timeline.State, want map[string]int) (found []string) {
	census := s.Census()
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if census[key] != want[key] {
			found = append(found, fmt.Sprintf("%d of %s where %d are expected", census[key], key, want[key]))
		}
	}
	return found
}

func recovered(s *timeline.State, w timeline.Window) bool {
	if !s.Holds(chaos.Trigger{Role: w.Of, State: chaos.Ready}) {
		return false
	}
	if w.Of == chaos.Endpoint || w.Of == chaos.Cluster {
		return true
	}
	replaced := slices.ContainsFunc(timeline.Present(s.InRole(w.Of)), func(o *timeline.Tracked) bool { return o.Appeared > w.From })
	lingering := slices.ContainsFunc(s.InRole(w.Of), func(o *timeline.Tracked) bool {
		return o.Gone && slices.ContainsFunc(s.Resources, func(r chaos.Resource) bool { return r.Machine == o.Name })
	})
	return replaced && !lingering && s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready})
}

// pointedAt looks where a user would: at the Cluster's conditions and, for the
// endpoint, at those of the infrastructure cluster, which provides it.
func pointedAt(s *timeline.State, role chaos.Role, mentions string) bool {
	readers := s.InRole(chaos.Cluster)
	var words []string
	for _, o := range s.InRole(role) {
		words = append(words, strings.ToLower(o.Kind))
	}
	if mentions != "" {
		readers, words = s.InRole(role), []string{strings.ToLower(mentions)}
	}
	if role == chaos.Endpoint {
		readers, words = s.InRole(chaos.InfraCluster), []string{"endpoint", "loadbalancer", "load balancer"}
	}
	for _, o := range timeline.Present(readers) {
		for _, c := range o.Conditions {
			text := strings.ToLower(c.String())
			if c.Abnormal() && !strings.Contains(text, "logs") && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) }) {
				return true
			}
		}
	}
	return false
}

func subject(s *timeline.State, role chaos.Role) (kind, object string) {
	if role == chaos.Endpoint {
		role = chaos.Cluster
	}
	if objects := s.InRole(role); len(objects) > 0 {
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

func whyDown(s *timeline.State, role chaos.Role) string {
	for _, name := range s.Clusters {
		if p := s.Probes[name]; role == chaos.Endpoint && p.Error != "" {
			return fmt.Sprintf("; its endpoint %s gives %q", p.Address, p.Error)
		}
	}
	return Complaint(s)
}
