package timeline

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
)

// A State is what the events so far add up to.
type State struct {
	Header
	// Objects holds all that were ever seen, oldest first; those that went are marked Gone.
	Objects []*Tracked
	// Probes holds the latest probe of each cluster.
	Probes    map[string]Probe
	Resources []chaos.Resource
	// Traces is the latest sweep, and Prepared the one from before any cluster was made.
	Traces, Prepared []Trace
	Writes           []Write

	byUID   map[string]*Tracked
	applied map[string]bool
}

// Tracked is an object's latest form, and its history in brief.
type Tracked struct {
	Object
	Appeared, LeavingSince time.Duration
	FirstRevision          int64
	EverFinalized          bool
	// LastResources is the inventory as it stood when the object began to go.
	LastResources []chaos.Resource
}

// NewState returns the state before any event.
func NewState(h Header) *State {
	return &State{Header: h, Probes: map[string]Probe{}, byUID: map[string]*Tracked{}, applied: map[string]bool{}}
}

// Apply advances the state by one event.
func (s *State) Apply(e Event) {
	switch {
	case e.Object != nil:
		t := s.byUID[e.Object.UID]
		if t == nil {
			t = &Tracked{Appeared: e.At, FirstRevision: e.Object.Revision}
			s.byUID[e.Object.UID] = t
			s.Objects = append(s.Objects, t)
		}
		if e.Object.Leaving() && !t.Leaving() {
			t.LeavingSince, t.LastResources = e.At, s.Resources
		}
		t.Object = *e.Object
		t.EverFinalized = t.EverFinalized || len(t.Finalizers) > 0
	case e.Write != nil:
		s.Writes = append(s.Writes, *e.Write)
	case e.Probe != nil:
		s.Probes[e.Probe.Cluster] = *e.Probe
	case e.Inventory != nil && e.Inventory.Error == "":
		s.Resources = e.Inventory.Resources
	case e.Sweep != nil && e.Sweep.Prepared:
		s.Prepared = e.Sweep.Traces
	case e.Sweep != nil:
		s.Traces = e.Sweep.Traces
	case e.Action != nil && e.Action.Verb == Created:
		for _, uid := range e.Action.UIDs {
			s.applied[uid] = true
		}
	}
}

// ByUID returns an object, or nil if it was never seen.
func (s *State) ByUID(uid string) *Tracked { return s.byUID[uid] }

// Applied reports whether the runner created the object from the template.
func (s *State) Applied(uid string) bool { return s.applied[uid] }

// Resolve returns the newest object that a reference names, or nil.
func (s *State) Resolve(namespace string, ref Ref) *Tracked {
	for _, o := range slices.Backward(s.Objects) {
		if o.Namespace == namespace && o.Name == ref.Name && o.Kind == ref.Kind && o.Group == ref.Group {
			return o
		}
	}
	return nil
}

// ClusterOf returns the Cluster that an object belongs to, or nil.
func (s *State) ClusterOf(o *Tracked) *Tracked {
	for _, c := range s.Objects {
		if c.Is("Cluster") && c.Namespace == o.Namespace && c.Name == o.Cluster {
			return c
		}
	}
	return nil
}

// InRole returns the scenario's objects in a role, gone or not.
func (s *State) InRole(role chaos.Role) []*Tracked { return s.inRole(s.Namespace, role) }

func (s *State) inRole(namespace string, role chaos.Role) []*Tracked {
	var found []*Tracked
	for _, o := range s.Objects {
		if role == chaos.Namespace && o.Kind == "Namespace" && o.Name == namespace {
			return []*Tracked{o}
		}
		if o.Namespace != namespace {
			continue
		}
		if member := s.member(o, role); member != nil {
			found = append(found, member)
		}
	}
	return found
}

// member returns the object that o contributes to a role: itself, one it refers to, or nil.
func (s *State) member(o *Tracked, role chaos.Role) *Tracked {
	switch {
	case role == chaos.InfraCluster && o.Is("Cluster"), role == chaos.InfraMachine && o.Is("Machine"):
		return s.Resolve(o.Namespace, o.Infrastructure)
	case role == chaos.ControlPlane && o.Is("Cluster"):
		return s.Resolve(o.Namespace, o.ControlPlane)
	case role == chaos.ControlPlaneMachine && o.Is("Machine") && o.InControlPlane,
		role == chaos.WorkerMachine && o.Is("Machine") && !o.InControlPlane,
		role == chaos.Manifest && s.applied[o.UID],
		o.Is(string(role)):
		return o
	}
	return nil
}

// Holds reports whether a trigger holds for the scenario's objects.
func (s *State) Holds(t chaos.Trigger) bool {
	if t.Role == chaos.Write {
		return slices.ContainsFunc(s.Writes, func(w Write) bool { return w.Is(string(t.State)) })
	}
	if t.Role == chaos.Endpoint {
		return !slices.ContainsFunc(s.Clusters, func(name string) bool {
			probe, probed := s.Probes[name]
			return !probed || (probe.Error == "") != (t.State == chaos.Ready)
		})
	}
	objects := s.InRole(t.Role)
	switch t.State {
	case chaos.Exists:
		return len(objects) > 0
	case chaos.Reconciled:
		return slices.ContainsFunc(objects, func(o *Tracked) bool { return o.EverFinalized })
	case chaos.Provisioned:
		return slices.ContainsFunc(objects, func(o *Tracked) bool { return o.Provisioned })
	case chaos.Deleting:
		return slices.ContainsFunc(objects, func(o *Tracked) bool { return o.Leaving() })
	case chaos.Gone:
		return len(objects) > 0 && len(Present(objects)) == 0
	case chaos.Ready:
		objects = Present(objects)
		enough := len(objects) > 0 && (t.Role != chaos.Cluster || len(objects) == len(s.Clusters))
		return enough && !slices.ContainsFunc(objects, func(o *Tracked) bool { return !s.Ready(o) })
	}
	return false
}

// BystanderReady reports whether the bystander cluster is ready.
func (s *State) BystanderReady() bool {
	return slices.ContainsFunc(s.inRole(s.Bystander, chaos.Cluster), s.Ready)
}

// Ready reports whether an object is in service. For a Cluster that takes every
// Machine that it asks for, since Available alone tolerates missing ones.
func (s *State) Ready(o *Tracked) bool {
	switch {
	case o.Leaving():
		return false
	case o.Is("Machine"):
		return o.Node != "" && o.Condition("Ready").Status == "True"
	case !o.Is("Cluster"):
		return available(o)
	}
	missing := 0
	for _, m := range Present(s.Objects) {
		if m.Namespace != o.Namespace || m.Cluster != o.Name {
			continue
		}
		if m.Is("MachinePool") && !m.Provisioned {
			return false
		}
		missing += m.Machines
		if m.Is("Machine") && !slices.ContainsFunc(m.Owners, func(owner Ref) bool { return owner.Kind == "MachinePool" }) {
			if !s.Ready(m) {
				return false
			}
			missing--
		}
	}
	return missing <= 0 && available(o)
}

func available(o *Tracked) bool {
	for _, conditionType := range []string{"Available", "Ready"} {
		if c := o.Condition(conditionType); c.Type != "" {
			return c.Status == "True"
		}
	}
	return o.Provisioned && !o.Is("Cluster")
}

// Present returns the objects that are not gone.
func Present(objects []*Tracked) []*Tracked {
	return slices.DeleteFunc(slices.Clone(objects), func(o *Tracked) bool { return o.Gone })
}

// OwnResources returns the latest inventory of the scenario's own clusters.
func (s *State) OwnResources() []chaos.Resource {
	return slices.DeleteFunc(slices.Clone(s.Resources), s.IsBystanders)
}

// IsBystanders reports whether a resource belongs to the bystander cluster.
func (s *State) IsBystanders(r chaos.Resource) bool {
	return s.Bystander != "" && r.Cluster == s.Bystander
}
