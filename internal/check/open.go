package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Open returns the window that an expect step asks for now. It is an error if there is nothing to expect.
func Open(s *timeline.State, step chaos.Step, bound, now time.Duration) (timeline.Window, error) {
	w := timeline.Window{Invariant: step.Expect, Of: step.Of, Mentions: step.Mentions, Counts: step.Counts, From: lastStepEnded(s), Bound: bound}
	if w.Invariant == chaos.Recovers && w.Of == chaos.Endpoint && onlyReportsLoss(s) {
		w.Invariant = chaos.Visible
	}
	switch w.Invariant {
	case chaos.Terminates:
		if w.Of == "" {
			return Teardown(s, bound), nil
		}
		return openDeletion(s, w)
	case chaos.Recovers:
		w.Since = firstStruck(s, s.InRole(w.Of))
	case chaos.Visible:
		w.From, w.Since = now, firstCause(s)
	case chaos.SameState:
		w.From = now
	case chaos.NoCollateral:
		// It leaves no gap after the last step, and still watches for its whole bound.
		w.Bound += now - w.From
		w.UIDs = deletedBySteps(s)
	}
	return w, nil
}

// Teardown returns the window in which all that steps have deleted must go.
func Teardown(s *timeline.State, bound time.Duration) timeline.Window {
	return timeline.Window{Invariant: chaos.Terminates, UIDs: deletedBySteps(s), From: s.Acted, Bound: bound + s.Backoff}
}

// openDeletion is for the objects in a role that are going, whoever deleted them.
func openDeletion(s *timeline.State, w timeline.Window) (timeline.Window, error) {
	w.From = s.Acted
	for _, o := range s.InRole(w.Of) {
		if o.Leaving() && !o.Past(s.Cutoff) {
			w.UIDs = append(w.UIDs, o.UID)
			w.From = max(w.From, o.LeavingSince)
		}
	}
	if len(w.UIDs) == 0 {
		return w, fmt.Errorf("no %s is being deleted", w.Of)
	}
	w.Bound += max(s.Acted+s.Backoff-w.From, 0)
	return w, nil
}

// lastStepEnded counts a proof too, since nothing can recover from a fault that has yet to take effect.
func lastStepEnded(s *timeline.State) time.Duration {
	ended := max(s.Acted, s.Waited)
	for _, in := range s.Injections {
		ended = max(ended, in.Proved)
	}
	return ended
}

func onlyReportsLoss(s *timeline.State) bool {
	destroyed := slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool {
		return in.Effect == timeline.CutsEndpoint && in.Lifted == 0
	})
	return destroyed && s.Policy.Endpoint == policy.Report
}

func deletedBySteps(s *timeline.State) (uids []string) {
	for _, o := range s.Objects {
		if o.Deleted && o.Leaving() {
			uids = append(uids, o.UID)
		}
	}
	return uids
}

// firstStruck returns when the latest actions began or, if that is earlier, when a step struck one of some
// objects that no window has yet seen replaced.
func firstStruck(s *timeline.State, objects []*timeline.Tracked) time.Duration {
	first := s.Disturbed
	for _, o := range objects {
		if o.Struck > s.Replaced {
			first = min(first, o.Struck)
		}
	}
	return first
}

// firstCause returns the earliest action that a condition could still rightly be about.
func firstCause(s *timeline.State) time.Duration {
	first := firstStruck(s, timeline.Present(s.Objects))
	for _, in := range s.Injections {
		if in.InForce() && !in.Fixture {
			first = min(first, in.At)
		}
	}
	return first
}
