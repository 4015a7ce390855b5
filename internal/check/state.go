package check

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// This file holds the questions about a state that several invariants ask.

func finalState(t *timeline.Timeline) *timeline.State { return t.Replay(t.Duration(), nil) }

// endsOfLives returns the state before each move or new creation, which forget the objects so far, and at the end.
func endsOfLives(t *timeline.Timeline) []*timeline.State {
	var states []*timeline.State
	for _, e := range t.Events {
		if e.Action.EndsLife() {
			states = append(states, t.Replay(e.At-1, nil))
		}
	}
	return append(states, finalState(t))
}

// startsOver holds for the event after which a scenario creates its clusters anew.
func startsOver(e timeline.Event) bool { return e.Action != nil && e.Action.Verb == timeline.Restarted }

func clusterIs(s *timeline.State, state chaos.State) bool {
	return s.Holds(chaos.Trigger{Role: chaos.Cluster, State: state})
}

// inRoles returns the scenario's objects in each of some roles, gone or not.
func inRoles(s *timeline.State, roles ...chaos.Role) []*timeline.Tracked {
	var objects []*timeline.Tracked
	for _, role := range roles {
		objects = append(objects, s.InRole(role)...)
	}
	return objects
}

func anyLeaving(objects []*timeline.Tracked) bool {
	return slices.ContainsFunc(objects, (*timeline.Tracked).Leaving)
}

func tearingDown(s *timeline.State) bool {
	return anyLeaving(inRoles(s, chaos.Namespace, chaos.Cluster))
}

// endpointHolders includes more than the Cluster, because core copies the address to it only once.
func endpointHolders(s *timeline.State) []*timeline.Tracked {
	return inRoles(s, chaos.Cluster, chaos.InfraCluster, chaos.ControlPlane)
}

// infraMachineGone holds if a Machine that is staying lost its infrastructure machine before that was
// provisioned, and no step deleted it.
func infraMachineGone(s *timeline.State, role chaos.Role) bool {
	for _, m := range s.InRole(role) {
		infra := s.Resolve(m.Namespace, m.Infrastructure)
		if m.Leaving() || infra == nil {
			continue
		}
		if infra.Gone && !infra.Deleted && !infra.EverProvisioned {
			return true
		}
	}
	return false
}

// deletedBySteps returns the UIDs of the objects that steps have deleted.
func deletedBySteps(s *timeline.State) []string {
	var uids []string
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
