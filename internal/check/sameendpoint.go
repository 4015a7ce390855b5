package check

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// sameEndpoint: the control plane's address never changes once it is set.
func sameEndpoint() invariant {
	return invariant{name: chaos.SameEndpoint, everyRun: runRules{violations: addressChanges}}
}

func addressChanges(t *timeline.Timeline) []Violation {
	var violations []Violation
	var holders []*timeline.Tracked
	for _, s := range endsOfLives(t) {
		holders = append(holders, endpointHolders(s)...)
	}
	for _, holder := range holders {
		addresses := addressesOf(t, holder.UID)
		if len(addresses) < 2 {
			continue
		}
		violations = append(violations, Violation{
			Invariant: chaos.SameEndpoint,
			Object:    holder.String(),
			Kind:      holder.Kind,
			Reason:    "AddressChanged",
			Message:   fmt.Sprintf("the control plane address changed from %s to %s", addresses[0], addresses[1]),
		})
	}
	return violations
}

// addressesOf returns the endpoints that an object has had, in turn.
func addressesOf(t *timeline.Timeline, uid string) []string {
	var addresses []string
	for _, e := range t.Events {
		if e.Object != nil && e.Object.UID == uid && e.Object.Endpoint != "" {
			addresses = append(addresses, e.Object.Endpoint)
		}
	}
	return slices.Compact(addresses)
}
