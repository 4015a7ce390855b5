// Package timelinetest writes timelines by hand, for tests of what reads them.
package timelinetest

import (
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Names in every timeline that a Builder makes.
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
	b := &Builder{objects: map[string]timeline.Object{}}
	b.Header = timeline.Header{
		FormatVersion: timeline.FormatVersion,
		Scenario:      "group/story",
		Provider:      "dev",
		Namespace:     Namespace,
		Clusters:      []string{"c"},
		Bystander:     Bystander,
		Kinds:         []string{"DevCluster." + infra, "DevMachine." + infra},
	}
	available := []timeline.Condition{{Type: "Available", Status: "True"}}
	b.Put(timeline.Object{
		Ref:        Core("Cluster", Bystander),
		Namespace:  Bystander,
		Cluster:    Bystander,
		Conditions: available,
	})
	cluster := Core("Cluster", "c")
	infraCluster := timeline.Ref{Group: infra, Kind: "DevCluster", Name: "infra"}
	b.Put(timeline.Object{Ref: cluster, Infrastructure: infraCluster, Endpoint: Address, Conditions: available})
	b.Put(timeline.Object{Ref: infraCluster, Endpoint: Address, Owners: []timeline.Ref{cluster}})
	b.Put(timeline.Object{Ref: Core("MachineSet", "set"), Owners: []timeline.Ref{cluster}})
	b.Machine("cp", true)
	b.Machine("worker", false)
	b.Add(timeline.Event{Action: &timeline.Action{Verb: timeline.Created, UIDs: []string{"c", "infra"}}})
	b.Probe("")
	b.Act(timeline.Saw, "Cluster ready")
	return b
}

// Core refers to an object of one of Cluster API's own kinds.
func Core(kind, name string) timeline.Ref {
	return timeline.Ref{Group: kube.CoreGroup, Kind: kind, Name: name, UID: name}
}

// Machine adds a ready Machine and its infrastructure machine.
func (b *Builder) Machine(name string, controlPlane bool) {
	vm := timeline.Ref{Group: infra, Kind: "DevMachine", Name: name + "-vm"}
	m := timeline.Object{
		Ref:            Core("Machine", name),
		Infrastructure: vm,
		InControlPlane: controlPlane,
		Node:           name,
		Conditions:     []timeline.Condition{{Type: "Ready", Status: "True"}},
	}
	if !controlPlane {
		m.Owners = []timeline.Ref{Core("MachineSet", "set")}
	}
	b.Put(m)
	b.Put(timeline.Object{Ref: vm, Provisioned: true, Owners: []timeline.Ref{m.Ref}})
}

// Add appends an event, a millisecond after the last.
func (b *Builder) Add(e timeline.Event) {
	b.Now += time.Millisecond
	e.At = b.Now
	b.Events = append(b.Events, e)
}

// Put records an object. With no namespace it is part of the cluster c.
func (b *Builder) Put(o timeline.Object) {
	if o.Namespace == "" {
		o.Namespace = Namespace
		o.Cluster = "c"
		o.Finalizers = []string{"example.com/" + o.Kind}
	}
	o.UID = o.Name
	o.Revision = int64(len(b.Events) + 1)
	b.objects[o.Name] = o
	b.Add(timeline.Event{Object: &o})
}

// Change records a new form of an object.
func (b *Builder) Change(name string, change func(*timeline.Object)) {
	o := b.objects[name]
	change(&o)
	b.Put(o)
}

// Deleting marks objects as being deleted.
func (b *Builder) Deleting(names ...string) {
	for _, name := range names {
		b.Change(name, func(o *timeline.Object) { o.Deleting = true })
	}
}

// Gone marks objects as gone, in order.
func (b *Builder) Gone(names ...string) {
	for _, name := range names {
		b.Change(name, func(o *timeline.Object) { o.Gone = true })
	}
}

// Act records an action.
func (b *Builder) Act(verb timeline.Verb, subject string) {
	b.Add(timeline.Event{Action: &timeline.Action{Verb: verb, Subject: subject}})
}

// Probe records a probe of c, which failed unless the error is empty.
func (b *Builder) Probe(err string) {
	b.Add(timeline.Event{Probe: &timeline.Probe{Cluster: "c", Address: Address, Error: err}})
}

// List records an inventory.
func (b *Builder) List(resources ...chaos.Resource) {
	b.HasInventory = true
	b.Add(timeline.Event{Inventory: &timeline.Inventory{Resources: resources}})
}

// Expect records a window around what happens in during. With wait it stays open to its deadline.
func (b *Builder) Expect(w timeline.Window, wait bool, during func()) {
	w.From = b.Now
	w.Bound = Bound
	during()
	if wait {
		b.Now = max(b.Now, w.Deadline())
	}
	b.Add(timeline.Event{Window: &w})
}

// Delete deletes c and expects it to go, as the runner would.
func (b *Builder) Delete(during func()) {
	b.Act(timeline.Deleted, "Cluster")
	b.Expect(timeline.Window{Invariant: chaos.Terminates, UIDs: []string{"c"}}, false, func() {
		b.Deleting("c")
		during()
		if !b.objects["c"].Gone {
			b.Now += Bound
		}
	})
}

// AllGone removes the cluster in good order.
func (b *Builder) AllGone() { b.Gone("worker-vm", "worker", "set", "cp-vm", "cp", "infra", "c") }

// Scan records a search for leftovers, and its window.
func (b *Builder) Scan(leftovers ...timeline.Leftover) {
	b.Expect(timeline.Window{Invariant: chaos.NoLeak}, false, func() {
		b.Add(timeline.Event{Scan: &timeline.Scan{Leftovers: leftovers}})
	})
}

// End closes the record.
func (b *Builder) End() *timeline.Timeline {
	b.Add(timeline.Event{End: true})
	return &b.Timeline
}
