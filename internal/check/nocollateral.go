package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// noCollateral: nothing is harmed that should have been left alone. The rules for the bystander cluster
// are in bystander.go, and those for paused objects in paused.go.
func noCollateral() invariant {
	return invariant{
		name:     chaos.NoCollateral,
		step:     stepRules{validate: takesNoRole, readsInventory: true, open: openNoCollateral},
		window:   windowRules{judge: destroyedMeanwhile, mustLast: true},
		everyRun: runRules{violations: collateralDamage, unlessReported: actedWhilePaused},
	}
}

func collateral(object, kind, reason, message string) Violation {
	return Violation{Invariant: chaos.NoCollateral, Object: object, Kind: kind, Reason: reason, Message: message}
}

// openNoCollateral leaves no gap after the last step, and still watches for the whole bound.
func openNoCollateral(s *timeline.State, w timeline.Window, now time.Duration) (timeline.Window, error) {
	w.Bound += now - w.From
	w.UIDs = deletedBySteps(s)
	return w, nil
}

// destroyedMeanwhile judges a window in which nothing may go but what the runner deleted,
// and even that must stay.
func destroyedMeanwhile(t *timeline.Timeline, w timeline.Window, _ time.Duration) (time.Duration, findings) {
	const reason = "DestroyedMeanwhile"
	s := t.Replay(w.Deadline(), nil)
	var violations []Violation
	for _, o := range s.Objects {
		went := o.Gone && o.GoneSince >= w.From
		beganToGo := o.Deleting && o.LeavingSince >= w.From && !slices.Contains(w.UIDs, o.UID)
		if o.Namespace == t.Namespace && (went || beganToGo) {
			const message = "it was deleted while nothing should have been"
			violations = append(violations, collateral(o.String(), o.Kind, reason, message))
		}
	}
	// The last listing of the inventory ends a moment after the deadline.
	end := max(w.Deadline(), w.Closed)
	for _, r := range lostResources(t) {
		inWindow := r.at >= w.From && r.at <= end
		if inWindow && !s.IsBystanders(r.Resource) {
			const message = "it was destroyed while nothing should have been"
			violations = append(violations, collateral(describe(r.Resource), r.Kind, reason, message))
		}
	}
	return w.Bound, findings{violations: violations, problems: brokenWatches(s, w)}
}

func collateralDamage(t *timeline.Timeline) []Violation {
	return slices.Concat(bystanderHarmed(t), userDataLost(t))
}

func userDataLost(t *timeline.Timeline) []Violation {
	var violations []Violation
	for _, r := range lostResources(t) {
		if !r.UserData {
			continue
		}
		object := describe(r.Resource)
		message := fmt.Sprintf("%s (ID %s) held a user's data and was destroyed", object, r.ID)
		violations = append(violations, collateral(object, r.Kind, "UserDataDestroyed", message))
	}
	return violations
}
