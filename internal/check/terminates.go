package check

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// terminates: what is deleted goes within the bound.
func terminates() invariant {
	return invariant{
		name: chaos.Terminates,
		step: stepRules{validate: validateTerminates, open: openTerminates},
		window: windowRules{
			satisfied:      allGone,
			missed:         stillThere,
			missIsHang:     true,
			measured:       notOfBystander,
			hiddenProgress: onlyNamespaceLeft,
		},
		everyRun: runRules{notes: noteOrphanedResources},
		diagnose: diagnoseHang,
	}
}

func validateTerminates(step chaos.Step, deleted bool) error {
	if step.Of != "" {
		return yamlfile.At(timeline.ValidateTarget(step.Of), "of")
	}
	if !deleted {
		return errors.New("nothing has been deleted in the scenario's namespace; " +
			"delete something first, or name a role with of")
	}
	return nil
}

// Teardown returns the window in which all that steps have deleted must go.
func Teardown(s *timeline.State, bound time.Duration) timeline.Window {
	return timeline.Window{
		Invariant: chaos.Terminates,
		UIDs:      deletedBySteps(s),
		From:      s.Acted,
		Bound:     bound + s.Backoff,
	}
}

// openTerminates takes the objects in a role that are going, whoever deleted them.
func openTerminates(s *timeline.State, w timeline.Window, _ time.Duration) (timeline.Window, error) {
	if w.Of == "" {
		w = Teardown(s, w.Bound)
		if len(w.UIDs) == 0 {
			return w, errors.New("nothing in the scenario's namespace has been deleted")
		}
		return w, nil
	}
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
	backoffLeft := max(s.Acted+s.Backoff-w.From, 0)
	w.Bound += backoffLeft
	return w, nil
}

func allGone(s *timeline.State, w timeline.Window) bool {
	for _, uid := range w.UIDs {
		if o := s.ByUID(uid); o == nil || !o.Gone {
			return false
		}
	}
	return true
}

func stillThere(s *timeline.State, w timeline.Window, bound time.Duration) findings {
	var violations []Violation
	for _, uid := range w.UIDs {
		if s.ByUID(uid) == nil {
			violations = append(violations, Violation{
				Invariant: chaos.Terminates,
				Object:    uid,
				Reason:    "NeverSeen",
				Message:   "the object was never observed",
			})
		}
	}
	for _, blocker := range diagnose.Blockers(s, w.UIDs) {
		v := Violation{
			Invariant: chaos.Terminates,
			Object:    blocker.Object.String(),
			Kind:      blocker.Object.Kind,
			Reason:    blocker.Reason,
			Message:   fmt.Sprintf("still there after %s: %s", bound, blocker.Detail),
		}
		if !clusterIs(s, chaos.Reconciled) {
			v.Cause = policy.NeverFinalized
		}
		violations = append(violations, v)
	}
	return violated(violations...)
}

// onlyNamespaceLeft allows for the way that Kubernetes empties a namespace: with hundreds of requests in
// turn, while no watched object shows how far it is.
func onlyNamespaceLeft(s *timeline.State, w timeline.Window) string {
	blockers := stillThere(s, w, w.Bound).violations
	if len(blockers) == 1 && blockers[0].Kind == "Namespace" {
		return "only the namespace was left"
	}
	return ""
}

// noteOrphanedResources lists the real resources that a cluster which never went still has.
func noteOrphanedResources(t *timeline.Timeline) []string {
	s := finalState(t)
	var names []string
	for _, r := range s.OwnResources() {
		names = append(names, describe(r))
	}
	stuck := clusterIs(s, chaos.Deleting) && !clusterIs(s, chaos.Gone)
	if !stuck || len(names) == 0 {
		return nil
	}
	return []string{"stranded in the inventory: " + strings.Join(names, ", ")}
}

// diagnoseHang explains all the objects of a window at once.
func diagnoseHang(request *diagnose.Request, e evidence, v Violation) {
	if e.firstOfWindow {
		request.Stuck(e.snapshot, v.window.UIDs)
	}
}
