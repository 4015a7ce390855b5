package timeline

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
)

// A State is what the events so far add up to.
type State struct {
	Header
	Marks
	// Now is the time of the latest event.
	Now time.Duration
	// Objects holds all that were ever seen, oldest first; those that went are marked Gone.
	Objects []*Tracked
	// Probes holds the latest probe of each cluster, and Nodes the latest listing of its Nodes.
	Probes map[string]Probe
	Nodes  map[string]Nodes
	// Resources is the latest inventory, and Listed when that listing began.
	Resources []chaos.Resource
	Listed    time.Duration
	// ListingFailed means that Resources are from before the last try, and may have gone since.
	ListingFailed bool
	// ListedKinds holds the kinds of resource that any listing has had.
	ListedKinds map[string]bool
	// Leftovers is the latest leak scan, and Prepared the one from before any cluster was made.
	Leftovers, Prepared []Leftover
	Writes              []Write
	Injections          []*Injection
	// Blind maps the watches that are broken to why.
	Blind map[string]string
	// Value is that of the expression of the step in hand. It is nil until there is one.
	Value *Value
	// ValueWasShown means that it has been true at some moment, however brief.
	ValueWasShown bool
	// Censuses holds the latest of each cluster.
	Censuses map[string]Census
	// RanCommand means that a step has run a program, which may have done anything.
	RanCommand bool
	// RanHooks means that the profile's hooks have prepared the namespace.
	RanHooks bool
	requests
	move

	byUID map[string]*Tracked
	// applied holds the UIDs of the template's objects, and added those of the ones that apply steps made.
	applied, added map[string]bool
	// backed says, of each Machine that ever had a resource in the inventory, whether it still has one.
	backed map[string]bool
	// wroteAt holds the time of each of Writes.
	wroteAt []time.Duration
	synced  bool
	// rests maps a namespace to the rest that its clusters are in, if they are in one.
	rests map[string]*Rest
}

// Tracked is an object's latest form, and its history in brief.
type Tracked struct {
	Object
	Appeared, LeavingSince, GoneSince time.Duration
	FirstRevision                     int64
	EverFinalized, EverProvisioned    bool
	// LastResources is the inventory as it stood when the object began to go.
	LastResources []chaos.Resource
	// ConditionSince maps each type of condition to when it last changed.
	ConditionSince map[string]time.Duration
	// Deleted means that a step deleted it, and Judged that a window has waited for it to go.
	Deleted, Judged bool
	// Struck is when a step deleted it, or aimed a fault at it that has not been lifted. It is 0 if none has.
	Struck time.Duration
	// harmed means that a fault was aimed at this Machine, and that nothing in the record shows it yet.
	harmed bool
	// askedMachines and askedVersion are what a step has asked it to have, until its own spec says so.
	askedMachines, askedVersion string
}

// NewState returns the state before any event.
func NewState(h Header) *State {
	return &State{
		Header:      h,
		Probes:      map[string]Probe{},
		Nodes:       map[string]Nodes{},
		Blind:       map[string]string{},
		ListedKinds: map[string]bool{},
		byUID:       map[string]*Tracked{},
		Censuses:    map[string]Census{},
		applied:     map[string]bool{},
		added:       map[string]bool{},
		backed:      map[string]bool{},
		rests:       map[string]*Rest{},
	}
}

// Apply advances the state by one event.
func (s *State) Apply(e Event) {
	s.Now = e.At
	switch {
	case e.Object != nil:
		s.applyObject(e.Object)
	case e.Action != nil:
		s.applyAction(e.Action)
	case e.Window != nil:
		s.applyWindow(e.Window)
	case e.Step != nil && !e.Step.Done:
		s.Asked = s.Now
		s.Value = nil
		s.ValueWasShown = false
	case e.Value != nil:
		s.Value = e.Value
		s.ValueWasShown = s.ValueWasShown || e.Value.Shown()
	case e.Census != nil:
		s.Censuses[e.Census.Cluster] = *e.Census
	case e.Write != nil:
		s.Writes = append(s.Writes, *e.Write)
		s.wroteAt = append(s.wroteAt, s.Now)
	case e.Probe != nil:
		s.Probes[e.Probe.Cluster] = *e.Probe
	case e.Nodes != nil:
		s.Nodes[e.Nodes.Cluster] = *e.Nodes
	case e.Inventory != nil && e.Inventory.Error == "":
		s.applyInventory(e.Inventory)
	case e.Inventory != nil:
		s.ListingFailed = s.Revision >= 3
	case e.Scan != nil && e.Scan.Prepared:
		s.Prepared = e.Scan.Leftovers
		s.RanHooks = true
	case e.Scan != nil && !e.Scan.Bystander:
		s.Leftovers = e.Scan.Leftovers
	case e.Watch != nil && e.Watch.Error != "":
		s.Blind[e.Watch.Of] = e.Watch.Error
	case e.Watch != nil:
		delete(s.Blind, e.Watch.Of)
	case e.Change != nil:
		s.applyChange(e.Change)
	case e.Synced:
		s.synced = true
	}
	s.noticeRests()
}

func (s *State) applyObject(o *Object) {
	if s.deletedForMove(o) {
		return
	}
	t := s.byUID[o.UID]
	if t == nil {
		s.inherit(o)
		t = &Tracked{Appeared: s.Now, FirstRevision: o.Revision, ConditionSince: map[string]time.Duration{}}
		s.byUID[o.UID] = t
		s.Objects = append(s.Objects, t)
	}
	if o.Leaving() && !t.Leaving() {
		t.LeavingSince = s.Now
		t.LastResources = s.Resources
	}
	if o.Gone && !t.Gone {
		t.GoneSince = s.Now
	}
	for _, c := range o.Conditions {
		if !slices.Contains(t.Conditions, c) {
			t.ConditionSince[c.Type] = s.Now
		}
	}
	t.Object = *o
	t.forgetWhatItHas()
	t.EverFinalized = t.EverFinalized || len(t.Finalizers) > 0
	t.EverProvisioned = t.EverProvisioned || t.Provisioned
	if t.Condition("Ready").Status != "True" {
		t.harmed = false
	}
}

func (s *State) applyInventory(inventory *Inventory) {
	s.Resources = inventory.Resources
	s.Listed = inventory.Began
	s.ListingFailed = false
	for machine := range s.backed {
		s.backed[machine] = false
	}
	for _, r := range s.Resources {
		s.ListedKinds[r.Kind] = true
		if r.Machine != "" {
			s.backed[r.Machine] = true
		}
	}
	for _, o := range s.Objects {
		if s.LostResource(o) {
			o.harmed = false
		}
	}
}

// ByUID returns an object, or nil if it was never seen.
func (s *State) ByUID(uid string) *Tracked { return s.byUID[uid] }

// Applied reports whether a step created the object.
func (s *State) Applied(uid string) bool { return s.applied[uid] || s.added[uid] }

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

// Present returns the objects that are not gone.
func Present(objects []*Tracked) []*Tracked {
	present := make([]*Tracked, 0, len(objects))
	for _, o := range objects {
		if !o.Gone {
			present = append(present, o)
		}
	}
	return present
}

// OwnResources returns the latest inventory of the scenario's own clusters.
func (s *State) OwnResources() []chaos.Resource {
	var own []chaos.Resource
	for _, r := range s.Resources {
		if !s.IsBystanders(r) {
			own = append(own, r)
		}
	}
	return own
}

// IsBystanders reports whether a resource belongs to the bystander cluster.
func (s *State) IsBystanders(r chaos.Resource) bool {
	return s.Bystander != "" && r.Cluster == s.Bystander
}
