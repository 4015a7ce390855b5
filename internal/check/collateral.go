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

// vanished calls visit for each resource that one inventory listed and the next did not.
func vanished(t *timeline.Timeline, visit func(at time.Duration, r chaos.Resource)) {
	var last []chaos.Resource
	for _, e := range t.Events {
		if e.Inventory == nil || e.Inventory.Error != "" {
			continue
		}
		for _, r := range last {
			if !slices.ContainsFunc(e.Inventory.Resources, func(now chaos.Resource) bool { return now.Kind == r.Kind && now.ID == r.ID }) {
				visit(e.At, r)
			}
		}
		last = e.Inventory.Resources
	}
}

func bystanderHarmed(t *timeline.Timeline) []Violation {
	var violations []Violation
	if t.Bystander == "" {
		return nil
	}
	// Specs change while a cluster comes up, so changes count from when it is ready.
	var generations map[string]int64
	s := t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if generations != nil || e.Object == nil || e.Object.Namespace != t.Bystander || !s.BystanderReady() {
			return
		}
		generations = map[string]int64{}
		for _, o := range s.Objects {
			if o.Is("Cluster") || o.Is("MachineDeployment") || o.Is("Machine") {
				generations[o.UID] = o.Generation
			}
		}
	})
	for _, o := range s.Objects {
		if o.Namespace != t.Bystander {
			continue
		}
		if o.Leaving() {
			violations = append(violations, collateral(o.String(), o.Kind, "BystanderDeleted", "an object of the bystander cluster was deleted"))
		} else if generation, watched := generations[o.UID]; watched && generation != o.Generation {
			violations = append(violations, collateral(o.String(), o.Kind, "BystanderChanged", "the spec of an object of the bystander cluster was changed"))
		}
	}
	vanished(t, func(_ time.Duration, r chaos.Resource) {
		if s.IsBystanders(r) {
			violations = append(violations, collateral(describe(r), r.Kind, "BystanderDeleted", "a resource of the bystander cluster left the inventory"))
		}
	})
	if p := s.Probes[t.Bystander]; generations != nil && p.Error != "" {
		v := collateral("Cluster "+t.Bystander+"/"+t.Bystander, "Cluster", "BystanderDown", fmt.Sprintf("the bystander's endpoint %s gives %q", p.Address, p.Error))
		v.span = &timeline.Window{Invariant: chaos.NoCollateral, Bound: t.Duration()}
		violations = append(violations, v)
	}
	return violations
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
// and even that must stay.
func destroyedMeanwhile(t *timeline.Timeline, w timeline.Window) []Violation {
	var violations []Violation
	s := t.Replay(w.Deadline(), nil)
	for _, o := range s.Objects {
		if o.Namespace == t.Namespace && o.Leaving() && o.LeavingSince >= w.From && (o.Gone || !slices.Contains(w.UIDs, o.UID)) {
			violations = append(violations, collateral(o.String(), o.Kind, "DestroyedMeanwhile", "it was deleted while nothing should have been"))
		}
	}
	vanished(t, func(at time.Duration, r chaos.Resource) {
		if at >= w.From && at <= w.Deadline() && !s.IsBystanders(r) {
			violations = append(violations, collateral(describe(r), r.Kind, "DestroyedMeanwhile", "it was destroyed while nothing should have been"))
		}
	})
	return violations
}
