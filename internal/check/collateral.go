package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func collateral(object, kind, reason, message string) Violation {
	return Violation{Invariant: chaos.NoCollateral, Object: object, Kind: kind, Reason: reason, Message: message}
}

// A resourceKey tells one resource from all others.
type resourceKey struct{ kind, id string }

// Without returns the resources that are not among some others.
func Without(resources, others []chaos.Resource) (rest []chaos.Resource) {
	listed := make(map[resourceKey]bool, len(others))
	for _, r := range others {
		listed[resourceKey{r.Kind, r.ID}] = true
	}
	for _, r := range resources {
		if !listed[resourceKey{r.Kind, r.ID}] {
			rest = append(rest, r)
		}
	}
	return rest
}

// vanished calls visit for each resource that one inventory listed and the next did not.
func vanished(t *timeline.Timeline, visit func(at time.Duration, r chaos.Resource)) {
	var last []chaos.Resource
	for _, e := range t.Events {
		if e.Inventory == nil || e.Inventory.Error != "" {
			continue
		}
		for _, r := range Without(last, e.Inventory.Resources) {
			visit(e.At, r)
		}
		last = e.Inventory.Resources
	}
}

func userDataLost(t *timeline.Timeline) []Violation {
	var violations []Violation
	vanished(t, func(_ time.Duration, r chaos.Resource) {
		if r.UserData {
			violations = append(violations, collateral(describe(r), r.Kind, "UserDataDestroyed", fmt.Sprintf("%s (ID %s) held a user's data and was destroyed", describe(r), r.ID)))
		}
	})
	return violations
}

// destroyedMeanwhile judges a window in which nothing may go but what the runner deleted,
// and even that must stay. The last listing of the inventory ends a moment after the deadline.
func destroyedMeanwhile(t *timeline.Timeline, w timeline.Window) []Violation {
	var violations []Violation
	s := t.Replay(w.Deadline(), nil)
	for _, o := range s.Objects {
		went := o.Gone && o.GoneSince >= w.From
		beganToGo := o.Deleting && o.LeavingSince >= w.From && !slices.Contains(w.UIDs, o.UID)
		if o.Namespace == t.Namespace && (went || beganToGo) {
			violations = append(violations, collateral(o.String(), o.Kind, "DestroyedMeanwhile", "it was deleted while nothing should have been"))
		}
	}
	vanished(t, func(at time.Duration, r chaos.Resource) {
		if at >= w.From && at <= max(w.Deadline(), w.Closed) && !s.IsBystanders(r) {
			violations = append(violations, collateral(describe(r), r.Kind, "DestroyedMeanwhile", "it was destroyed while nothing should have been"))
		}
	})
	return violations
}
