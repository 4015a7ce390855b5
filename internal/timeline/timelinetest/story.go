// Package timelinetest writes timelines by hand, for tests of what reads them.
package timelinetest

import (
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Names in every story.
const (
	Namespace = "ns"
	Bystander = "bystander"
	Address   = "127.0.0.1:6443"
	Bound     = time.Minute
	infra     = "infrastructure.cluster.x-k8s.io"
)

// A Builder is a timeline in the making. An object's UID is its name.
type Builder struct {
	timeline.Timeline
	Now     time.Duration
	objects map[string]timeline.Object
}

// Ready starts with a ready cluster c, with its infrastructure cluster "infra", the
// Machines "cp" and "worker", their "cp-vm" and "worker-vm", and a ready bystander.
func Ready() *Builder {
	s := &Builder{objects: map[string]timeline.Object{}}
	s.Header = timeline.Header{FormatVersion: timeline.FormatVersion, Scenario: "group/story", Provider: "dev", Namespace: Namespace,
		Clusters: []string{"c"}, Bystander: Bystander, Kinds: []string{"DevCluster." + infra, "DevMachine." + infra}}
	available := []timeline.Condition{{Type: "Available", Status: "True"}}
	s.Put(timeline.Object{Ref: Core("Cluster", Bystander), Namespace: Bystander, Cluster: Bystander, Conditions: available})
	infraCluster := timeline.Ref{Group: infra, Kind: "DevCluster", Name: "infra"}
	s.Put(timeline.Object{Ref: Core("Cluster", "c"), Infrastructure: infraCluster, Endpoint: Address, Conditions: available})
	s.Put(timeline.Object{Ref: infraCluster, Endpoint: Address, Owners: []timeline.Ref{Core("Cluster", "c")}})
	s.Put(timeline.Object{Ref: Core("MachineSet", "set"), Owners: []timeline.Ref{Core("Cluster", "c")}})
	s.Machine("cp", true)
	s.Machine("worker", false)
	s.Add(timeline.Event{Action: &timeline.Action{Verb: timeline.Created, UIDs: []string{"c", "infra"}}})
	s.Probe("")
	s.Act(timeline.Saw, "Cluster ready")
	return s
}

// Core refers to an object of one of Cluster API's own kinds.
func Core(kind, name string) timeline.Ref {
	return timeline.Ref{Group: kube.CoreGroup, Kind: kind, Name: name, UID: name}
}

// Machine adds a ready Machine and its infrastructure machine.
func (s *Builder) Machine(name string, controlPlane bool) {
	vm := timeline.Ref{Group: infra, Kind: "DevMachine", Name: name + "-vm"}
	m := timeline.Object{Ref: Core("Machine", name), Infrastructure: vm, InControlPlane: controlPlane, Node: name, Conditions: []timeline.Condition{{Type: "Ready", Status: "True"}}}
	if !controlPlane {
		m.Owners = []timeline.Ref{Core("MachineSet", "set")}
	}
	s.Put(m)
	s.Put(timeline.Object{Ref: vm, Provisioned: true, Owners: []timeline.Ref{m.Ref}})
}

// Add appends an event, a millisecond after the last.
func (s *Builder) Add(e timeline.Event) {
	s.Now += time.Millisecond
	e.At = s.Now
	s.Events = append(s.Events, e)
}

// Put records an object. With no namespace it is part of the cluster c.
func (s *Builder) Put(o timeline.Object) {
	if o.Namespace == "" {
		o.Namespace, o.Cluster, o.Finalizers = Namespace, "c", []string{"example.com/" + o.Kind}
	}
	o.UID, o.Revision = o.Name, int64(len(s.Events)+1)
	s.objects[o.Name] = o
	s.Add(timeline.Event{Object: &o})
}

// Change records a new form of an object.
func (s *Builder) Change(name string, change func(*timeline.Object)) {
	o := s.objects[name]
	change(&o)
	s.Put(o)
}

// Deleting marks objects as being deleted.
func (s *Builder) Deleting(names ...string) {
	for _, name := range names {
		s.Change(name, func(o *timeline.Object) { o.Deleting = true })
	}
}

// Gone marks objects as gone, in order.
func (s *Builder) Gone(names ...string) {
	for _, name := range names {
		s.Change(name, func(o *timeline.Object) { o.Gone = true })
	}
}

// Act records an action.
func (s *Builder) Act(verb timeline.Verb, subject string) {
	s.Add(timeline.Event{Action: &timeline.Action{Verb: verb, Subject: subject}})
}

// Probe records a probe of c, which failed unless the error is empty.
func (s *Builder) Probe(err string) {
	s.Add(timeline.Event{Probe: &timeline.Probe{Cluster: "c", Address: Address, Error: err}})
}

// List records an inventory.
func (s *Builder) List(resources ...chaos.Resource) {
	s.HasInventory = true
	s.Add(timeline.Event{Inventory: &timeline.Inventory{Resources: resources}})
}

// Expect records a window around what happens in during. With wait it stays open to its deadline.
func (s *Builder) Expect(w timeline.Window, wait bool, during func()) {
	w.From, w.Bound = s.Now, Bound
	during()
	if wait {
		s.Now = max(s.Now, w.Deadline())
	}
	s.Add(timeline.Event{Window: &w})
}

// Delete deletes c and expects it to go, as the runner would.
func (s *Builder) Delete(during func()) {
	s.Act(timeline.Deleted, "Cluster")
	s.Expect(timeline.Window{Invariant: chaos.Terminates, UIDs: []string{"c"}}, false, func() {
		s.Deleting("c")
		if during(); !s.objects["c"].Gone {
			s.Now += Bound
		}
	})
}

// AllGone removes the cluster in good order.
func (s *Builder) AllGone() { s.Gone("worker-vm", "worker", "set", "cp-vm", "cp", "infra", "c") }

// Scan records a search for leftovers, and its window.
func (s *Builder) Scan(traces ...timeline.Leftover) {
	s.Expect(timeline.Window{Invariant: chaos.NoLeak}, false, func() { s.Add(timeline.Event{Scan: &timeline.Scan{Leftovers: traces}}) })
}

// End closes the record.
func (s *Builder) End() *timeline.Timeline {
	s.Add(timeline.Event{End: true})
	return &s.Timeline
}
