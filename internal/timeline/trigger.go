package timeline

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
)

// Holds reports whether a trigger holds for the scenario's objects, counting all that has happened so far.
func (s *State) Holds(t chaos.Trigger) bool { return s.holds(t, s.InRole(t.Role), 0) }

// HoldsSince is Holds without the writes from before a cutoff, and without the objects of earlier steps.
func (s *State) HoldsSince(t chaos.Trigger, cutoff time.Duration) bool {
	if t.State == chaos.Ready || t.State == chaos.Gone {
		return s.Holds(t) // These are about the present.
	}
	objects := slices.DeleteFunc(s.InRole(t.Role), func(o *Tracked) bool {
		if t.State == chaos.Deleting {
			return o.Past(cutoff)
		}
		// A step that follows the deletion of a Machine waits for its successor.
		superseded := o.Leaving() || o.Struck > 0
		return superseded && o.Appeared < cutoff
	})
	return s.holds(t, objects, cutoff)
}

// Shown reports whether a trigger holds on evidence that is new to the step in hand. A Cluster is then
// ready only if its endpoint answers too.
func (s *State) Shown(t chaos.Trigger) bool {
	switch {
	case len(s.Blind) > 0 || !s.HoldsSince(t, s.Cutoff):
		return false
	case t.Role == chaos.Endpoint && t.State == chaos.Gone:
		return s.ProbedAnew()
	case t.State != chaos.Ready:
		return true
	case !s.ListedAnew():
		return false
	case s.Moving:
		return false // The source's objects look as ready as ever.
	case t.Role == chaos.Endpoint:
		return s.endpointServes()
	case ParseTarget(t.Role).Role == chaos.Cluster:
		return s.endpointServes() && s.censusAgrees()
	}
	return true
}

// Past reports whether an object's going belongs to an earlier step: it went before a cutoff, or in a window.
func (o *Tracked) Past(cutoff time.Duration) bool {
	return o.Gone && (o.Judged || o.GoneSince < cutoff)
}

func (s *State) holds(t chaos.Trigger, objects []*Tracked, cutoff time.Duration) bool {
	switch t.Role {
	case chaos.Write:
		first, _ := slices.BinarySearch(s.wroteAt, cutoff)
		return slices.ContainsFunc(s.Writes[first:], func(w Write) bool { return w.Is(string(t.State)) })
	case chaos.Endpoint:
		return s.endpointsAnswer(t.State == chaos.Ready)
	}
	switch t.State {
	case chaos.Exists:
		return len(objects) > 0
	case chaos.Reconciled:
		return slices.ContainsFunc(objects, func(o *Tracked) bool { return o.EverFinalized })
	case chaos.Provisioned:
		return slices.ContainsFunc(objects, func(o *Tracked) bool { return o.EverProvisioned })
	case chaos.Deleting:
		return slices.ContainsFunc(objects, (*Tracked).Leaving)
	case chaos.Gone:
		return len(objects) > 0 && len(Present(objects)) == 0
	case chaos.Ready:
		return s.allReady(t.Role, Present(objects))
	}
	return false
}

func (s *State) allReady(role chaos.Role, objects []*Tracked) bool {
	if role == chaos.Cluster && len(objects) != len(s.Clusters) {
		return false
	}
	for _, o := range objects {
		if !s.Ready(o) {
			return false
		}
		if s.reshaped && s.ownsMachines(o) && s.shortfallOf(o) != "" {
			return false
		}
	}
	return len(objects) > 0
}

func (s *State) ownsMachines(o *Tracked) bool {
	cluster := s.ClusterOf(o)
	return cluster != nil && slices.Contains(s.MachineOwners(cluster), o)
}

// endpointsAnswer reports whether the latest probe of every cluster had the outcome that is wanted.
func (s *State) endpointsAnswer(want bool) bool {
	for _, name := range s.Clusters {
		probe, probed := s.Probes[name]
		answered := probe.Error == ""
		if !probed || answered != want {
			return false
		}
	}
	return true
}

// ProbedAnew reports whether the latest probe of each cluster is evidence for the step in hand.
func (s *State) ProbedAnew() bool {
	return !slices.ContainsFunc(s.Clusters, func(name string) bool { return !s.Fresh(s.Probes[name].Began) })
}

// ListedAnew reports whether the inventory, if there is one, is evidence for the step in hand.
func (s *State) ListedAnew() bool { return !s.HasInventory || s.Fresh(s.Listed) }

// endpointServes does not trust an answer while every control plane machine is destroyed: a machine can
// leave the inventory a moment before it stops answering.
func (s *State) endpointServes() bool {
	for _, name := range s.Clusters {
		if s.ControlPlaneOf(name).allDestroyed() {
			return false
		}
	}
	return s.endpointsAnswer(true) && s.ProbedAnew()
}
