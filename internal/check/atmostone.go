package check

import (
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// atMostOne: no Machine is ever backed by two resources at once.
func atMostOne() invariant {
	return invariant{name: chaos.AtMostOne, everyRun: runRules{violations: duplicateResources}}
}

func duplicateResources(t *timeline.Timeline) []Violation {
	var violations []Violation
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if e.Inventory != nil {
			violations = append(violations, duplicatesIn(s)...)
		}
	})
	return uniqueBy(violations, func(v Violation) string { return v.Object })
}

func duplicatesIn(s *timeline.State) []Violation {
	var violations []Violation
	backing := map[string]chaos.Resource{}
	for _, r := range s.OwnResources() {
		if r.Machine == "" {
			continue
		}
		first, taken := backing[r.Machine]
		if !taken {
			backing[r.Machine] = r
			continue
		}
		violations = append(violations, Violation{
			Invariant: chaos.AtMostOne,
			Object:    kube.Describe("Machine", s.Namespace, r.Machine),
			Kind:      "Machine",
			Reason:    "Duplicate",
			Message: fmt.Sprintf("it is backed by both %s (ID %s) and %s (ID %s)",
				describe(first), first.ID, describe(r), r.ID),
		})
	}
	return violations
}
