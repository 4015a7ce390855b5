package check

import (
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func atMostOne(t *timeline.Timeline) []Violation {
	var violations []Violation
	reported := map[string]bool{}
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if e.Inventory == nil {
			return
		}
		backing := map[string]chaos.Resource{}
		for _, r := range s.OwnResources() {
			if first, taken := backing[r.Machine]; taken && r.Machine != "" && !reported[r.Machine] {
				reported[r.Machine] = true
				violations = append(violations, Violation{Invariant: chaos.AtMostOne, Object: kube.Describe("Machine", t.Namespace, r.Machine), Kind: "Machine", Reason: "Duplicate",
					Message: fmt.Sprintf("it is backed by both %s (ID %s) and %s (ID %s)", describe(first), first.ID, describe(r), r.ID)})
			}
			backing[r.Machine] = r
		}
	})
	return violations
}
