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

// sameState: the cluster comes to have the counts of objects and resources that a step gives.
func sameState() invariant {
	return invariant{
		name: chaos.SameState,
		step: stepRules{
			needsCounts:    true,
			validate:       takesNoRole,
			readsInventory: true,
			open:           openNow,
		},
		window: windowRules{
			satisfied:      countsMatch,
			missed:         stateDiffers,
			mayNotLast:     deletionUnderWay,
			measured:       notOfBystander,
			needsInventory: true,
		},
		everyRun: runRules{problems: unlistedCounts},
	}
}

func countsMatch(s *timeline.State, w timeline.Window) bool {
	return len(s.Blind) == 0 && s.ListedAnew() && len(differences(s, w)) == 0
}

func deletionUnderWay(s *timeline.State, _ timeline.Window) bool {
	return slices.ContainsFunc(timeline.Present(s.Objects), func(o *timeline.Tracked) bool {
		return o.Deleting && o.Namespace == s.Namespace
	})
}

// differences returns the keys whose counts are not as a window asks.
func differences(s *timeline.State, w timeline.Window) []string {
	counts := s.ObjectCounts()
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(w.Counts)) {
		if counts[key] != w.Counts[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// stateDiffers gives each count a violation of its own, so that a known issue can explain one and not another.
func stateDiffers(s *timeline.State, w timeline.Window, bound time.Duration) findings {
	if !s.ListedAnew() {
		return notJudged(w, "the inventory gave no listing within its bound")
	}
	kind, object := subject(s, chaos.Cluster)
	counts := s.ObjectCounts()
	orphans := timeline.Count(controlPlaneOrphans(s), nil)
	var violations []Violation
	for _, key := range differences(s, w) {
		if neverListed(s, key) {
			continue // It may be misspelt, which unlistedCounts says.
		}
		got, want := counts[key], w.Counts[key]
		v := Violation{
			Invariant: chaos.SameState,
			Object:    object,
			Kind:      kind,
			Reason:    "StateDiffers",
			Message:   fmt.Sprintf("after %s it has %d of %s where %d are expected", bound, got, key, want),
		}
		switch {
		case got-want == orphans[key]:
			v.Cause = policy.ControlPlaneOrphans
		case got < want && infraMachineGone(s, chaos.Machine):
			v.Cause = policy.InfraMachineGone
		case got < want && endpointNeverSet(s):
			v.Cause = policy.EndpointNeverSet
		}
		violations = append(violations, v)
	}
	return violated(violations...)
}

// controlPlaneOrphans returns the infrastructure machines and bootstrap configs that the control plane
// made, and that no Machine has taken over.
func controlPlaneOrphans(s *timeline.State) []*timeline.Tracked {
	controlPlanes := s.InRole(chaos.ControlPlane)
	var orphans []*timeline.Tracked
	for _, o := range timeline.Present(s.Objects) {
		unusedPart := o.InControlPlane && !o.Is("Machine") && !o.Provisioned
		if !unusedPart || len(o.Owners) != 1 {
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
func unlistedCounts(t *timeline.Timeline) []string {
	var problems []string
	for _, e := range t.Events {
		if e.Window == nil || e.Window.Invariant != chaos.SameState {
			continue
		}
		s := t.Replay(e.At, nil)
		for _, key := range slices.Sorted(maps.Keys(e.Window.Counts)) {
			if !neverListed(s, key) {
				continue
			}
			kind := strings.TrimPrefix(key, timeline.CountInventory)
			unknown := yamlfile.Unknown("kind", kind, slices.Sorted(maps.Keys(s.ListedKinds)))
			problems = append(problems, fmt.Sprintf("the inventory never listed what %s counts: %v", key, unknown))
		}
	}
	return problems
}
