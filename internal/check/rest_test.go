package check_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func (r *run) write(namespace, kind, name, field string) {
	r.Add(timeline.Event{Change: &timeline.Change{
		Kind:      kind,
		Namespace: namespace,
		Name:      name,
		UID:       name,
		Fields:    []string{field},
		By:        "manager",
	}})
}

// rest lets seconds pass, and calls write at each so many of them.
func (r *run) rest(seconds, every int, load timeline.Load, write func()) {
	for second := 1; second <= seconds; second++ {
		r.Now += time.Second
		if second%every == 0 {
			write()
		}
		r.Add(timeline.Event{Load: &load})
	}
}

// settles judges a cluster that is written to at each so many seconds, for a minute before its window
// and for some seconds of it.
func settles(namespace string, every, seconds int, load timeline.Load, change timeline.Change) func(*run) {
	return func(r *run) {
		change.Kind = "DevMachine"
		change.Namespace = namespace
		write := func() { r.Add(timeline.Event{Change: &change}) }
		r.rest(60, every, load, write)
		w := timeline.Window{
			Invariant: chaos.Settles,
			Bystander: namespace == timelinetest.Bystander,
			From:      r.Now,
			Bound:     timelinetest.Bound,
		}
		r.keep(w, func() {
			r.rest(seconds, every, load, write)
			r.rest(60, 1, load, nothing)
		})
		r.tearDown()
	}
}

func TestAClusterAtRestStopsBeingWrittenTo(t *testing.T) {
	condition := timeline.Change{Name: "m", Fields: []string{"status.conditions[Ready]"}}
	clock := timeline.Change{Name: "m", Fields: []string{"status.lastSync"}}
	requests := timeline.Change{Requests: 30, By: "infrastructure"}
	const restless = "fail, DevMachine Restless"
	judgeAll(t, map[string]trial{
		"a hot loop": {
			want: restless,
			says: "status.lastSync",
			play: settles(timelinetest.Namespace, 1, 60, idle, clock),
		},
		"a hot loop on the bystander": {want: restless, play: settles(timelinetest.Bystander, 1, 60, idle, clock)},
		"a hot loop on a crowded machine": {
			want: restless,
			play: settles(timelinetest.Bystander, 1, 60, crowded, clock),
		},
		"a slow flap": {
			want: restless,
			says: "conditions[Ready]",
			play: settles(timelinetest.Bystander, 15, 60, idle, condition),
		},
		"writes that change nothing": {
			want: restless,
			says: "infrastructure sent",
			play: settles(timelinetest.Namespace, 3, 60, idle, requests),
		},
		"writes that end":      {want: "pass", play: settles(timelinetest.Namespace, 1, 20, idle, clock)},
		"a resync each minute": {want: "pass", play: settles(timelinetest.Bystander, 60, 60, idle, condition)},
		"health checks that time out": {
			want: "inconclusive",
			says: "starved",
			play: settles(timelinetest.Bystander, 5, 240, crowded, condition),
		},
		"retries under a fault": {want: "pass", play: func(r *run) {
			r.inject("cloud-outage", "")
			settles(timelinetest.Namespace, 1, 60, idle, condition)(r)
		}},
	})
}

func TestNothingOfTheBystandersIsEdited(t *testing.T) {
	edited := func(after time.Duration, kind, name, field string) func(*run) {
		return func(r *run) {
			r.Now += after
			r.write(timelinetest.Bystander, kind, name, field)
			r.tearDown()
		}
	}
	lockGoes := func(after time.Duration) func(*run) {
		return func(r *run) {
			r.Now += after
			r.Put(timeline.Object{
				Ref:       timeline.Ref{Kind: "ConfigMap", Name: "lock"},
				Namespace: timelinetest.Bystander,
				Gone:      true,
			})
			r.tearDown()
		}
	}
	holds := func(r *run, keys ...string) {
		r.Add(timeline.Event{Scan: &timeline.Scan{
			Bystander: true,
			Leftovers: []timeline.Leftover{{Kind: "ConfigMap", Name: "shared", Keys: keys}},
		}})
	}
	judgeAll(t, map[string]trial{
		"an annotation": {
			want: "fail, DevMachine BystanderChanged",
			play: edited(time.Minute, "DevMachine", "m", "metadata.annotations.x"),
		},
		"a Secret's data": {
			want: "fail, Secret BystanderChanged",
			play: edited(time.Minute, "Secret", "bystander-ca", "data.key"),
		},
		"a new object": {
			want: "fail, Machine BystanderChanged",
			play: edited(time.Minute, "Machine", "m", timeline.Creation),
		},
		"a status": {want: "pass", play: edited(time.Minute, "DevMachine", "m", "status.conditions[Ready]")},
		"a renewed kubeconfig": {
			want: "pass",
			play: edited(time.Minute, "Secret", "bystander-kubeconfig", "data.value"),
		},
		"a trailing edit": {want: "pass", play: edited(time.Second, "DevMachine", "m", "metadata.annotations.x")},
		"a pool's rotated token": {want: "pass", play: func(r *run) {
			config := timeline.Ref{Kind: "KubeadmConfig", Name: "config", UID: "config"}
			r.Put(timeline.Object{
				Ref:       config,
				Namespace: timelinetest.Bystander,
				Owners:    []timeline.Ref{timelinetest.Core("MachinePool", "pool")},
			})
			r.Put(timeline.Object{
				Ref:       timeline.Ref{Kind: "Secret", Name: "data"},
				Namespace: timelinetest.Bystander,
				Owners:    []timeline.Ref{config},
			})
			edited(time.Minute, "Secret", "data", "data.value")(r)
		}},
		"its lock goes as it comes up": {want: "pass", play: lockGoes(time.Second)},
		"a ConfigMap goes later":       {want: "fail, ConfigMap BystanderDeleted", play: lockGoes(time.Minute)},
		"its entry is lost": {want: "fail, ConfigMap BystanderDeleted", play: func(r *run) {
			holds(r, "a", "b")
			r.tearDown()
			holds(r, "a")
		}},
		"its item moves up": {want: "pass", play: func(r *run) {
			holds(r, "users[2]")
			r.tearDown()
			holds(r, "users[0]")
		}},
	})
}

func TestNothingIsDoneForAPausedCluster(t *testing.T) {
	paused := func(meanwhile func(*run)) func(*run) {
		return func(r *run) {
			pause := r.inject("pause", "Cluster")
			r.Now += 2 * grace
			meanwhile(r)
			r.lift(pause)
			r.tearDown()
		}
	}
	judgeAll(t, map[string]trial{
		"a report": {
			want: "pass",
			play: paused(func(r *run) {
				r.write(timelinetest.Namespace, "DevMachine", "worker-vm", "status.conditions[Paused]")
			}),
		},
		"an edit": {want: "fail, DevMachine ActedWhilePaused", says: "spec.size",
			play: paused(func(r *run) { r.write(timelinetest.Namespace, "DevMachine", "worker-vm", "spec.size") })},
		"a provider's edit of its own kind": {want: "fail, VirtualMachine ActedWhilePaused", play: paused(func(r *run) {
			r.write(timelinetest.Namespace, "DevMachine", "worker-vm", "status.conditions[Paused]")
			r.write(timelinetest.Namespace, "VirtualMachine", "vm", "spec.size")
		})},
		"an edit by an operator that knows no pause": {
			want: "pass",
			play: paused(func(r *run) { r.write(timelinetest.Namespace, "VirtualMachine", "vm", "spec.size") }),
		},
		"a new object": {
			want: "fail, Secret ActedWhilePaused",
			play: paused(func(r *run) { r.write(timelinetest.Namespace, "Secret", "s", timeline.Creation) }),
		},
		"a destroyed VM": {want: "fail, VM ActedWhilePaused", play: paused(func(r *run) {
			r.removeVM("worker")
			r.list()
		})},
		"a deletion": {
			want: "fail, DevMachine ActedWhilePaused",
			play: paused(func(r *run) { r.Deleting("worker-vm") }),
		},
		"a step's delete": {want: "pass", play: paused(func(r *run) { r.delete(chaos.WorkerMachine, "worker") })},
		"a finalizer goes": {want: "fail, Machine ActedWhilePaused", says: "finalizer", play: paused(func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.Gone("worker")
		})},
		"the reconcile that was under way": {want: "pass", play: func(r *run) {
			pause := r.inject("pause", "Cluster")
			r.write(timelinetest.Namespace, "DevMachine", "worker-vm", "spec.size")
			r.lift(pause)
			r.tearDown()
		}},
	})
}
