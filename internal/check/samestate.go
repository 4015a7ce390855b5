package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// differences returns the keys whose counts are not as a window asks.
func differences(s *timeline.State, w timeline.Window) []string {
	census := s.ObjectCounts()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.Counts)), func(key string) bool { return census[key] == w.Counts[key] })
}

// stateDiffers gives each count a violation of its own, so that a known issue can explain one and not another.
func stateDiffers(s *timeline.State, w timeline.Window, bound time.Duration) (violations []Violation) {
	kind, object := subject(s, chaos.Cluster)
	census, orphans := s.ObjectCounts(), timeline.Count(controlPlaneOrphans(s), nil)
	for _, key := range differences(s, w) {
		if neverListed(s, key) {
			continue // It may be misspelt, which unlistedCounts says.
		}
		v := Violation{Invariant: chaos.SameState, Object: object, Kind: kind, Reason: "StateDiffers",
			Message: fmt.Sprintf("after %s it has %d of %s where %d are expected", bound, census[key], key, w.Counts[key])}
		surplus := census[key] - w.Counts[key]
		switch {
		case surplus == orphans[key]:
			v.Cause = policy.ControlPlaneOrphans
		case surplus < 0 && infraMachineGone(s, chaos.Machine):
			v.Cause = policy.InfraMachineGone
		}
		violations = append(violations, v)
	}
	return violations
}

// controlPlaneOrphans returns the infrastructure machines and bootstrap configs that the control plane
// made, and that no Machine has taken over.
func controlPlaneOrphans(s *timeline.State) (orphans []*timeline.Tracked) {
	controlPlanes := s.InRole(chaos.ControlPlane)
	for _, o := range timeline.Present(s.Objects) {
		if !o.InControlPlane || o.Is("Machine") || o.Provisioned || len(o.Owners) != 1 {
			continue
		}
		if slices.Contains(controlPlanes, s.ByUID(o.Owners[0].UID)) {
			orphans = append(orphans, o)
		}
	}
	return orphans
}

func neverListed(s *timeline.State, key string) bool {
	kind, inInventory := strings.CutPrefix(key, timeline.CountInventory)
	return inInventory && !s.ListedKinds[kind]
}

// unlistedCounts doubts a count of a kind that the inventory never listed. No inventory says which kinds
// it knows, so none of that kind may just as well be a slip.
func (j *Judgement) unlistedCounts(t *timeline.Timeline) {
	for _, e := range t.Events {
		if e.Window == nil || e.Window.Invariant != chaos.SameState {
			continue
		}
		s := t.Replay(e.At, nil)
		for _, key := range slices.Sorted(maps.Keys(e.Window.Counts)) {
			if neverListed(s, key) {
				kind := strings.TrimPrefix(key, timeline.CountInventory)
				j.addProblem("the inventory never listed what %s counts: %v", key, yamlfile.Unknown("kind", kind, slices.Sorted(maps.Keys(s.ListedKinds))))
			}
		}
	}
}
