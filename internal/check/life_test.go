package check_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

const oldVersion, newVersion = "v1.34.3", "v1.35.0"

// ownWorkers gives the worker a MachineDeployment of its own, with a version.
func (r *run) ownWorkers() {
	r.Change(
		"set",
		func(o *timeline.Object) { o.Owners = []timeline.Ref{timelinetest.Core("MachineDeployment", "md")} },
	)
	r.Change("md", func(o *timeline.Object) {
		o.Machines = 1
		o.Version = oldVersion
	})
	r.Change("worker", func(o *timeline.Object) { o.Version = oldVersion })
}

func (r *run) request(verb timeline.Verb, to string) {
	r.ownWorkers()
	r.step(func() { r.act(timeline.Action{Verb: verb, UIDs: []string{"md"}, To: to}) })
}

// count looks, and takes a census in which every kubelet has a version.
func (r *run) count(version string, members ...string) {
	r.look()
	kubelets := map[string]string{"cp": version, "worker": version}
	census := timeline.Census{Cluster: "c", Kubelets: kubelets, Members: members, Began: r.Now}
	r.Add(timeline.Event{Census: &census})
}

func scalesTo(n string, meanwhile func(*run)) func(*run) {
	return func(r *run) {
		r.request(timeline.Scaling, n)
		r.recovers(chaos.Cluster, func() { meanwhile(r) })
		r.tearDown()
	}
}

func TestAScaledClusterHasExactlyWhatWasAskedFor(t *testing.T) {
	const notRecovered = "fail, Cluster NotRecovered"
	asksFor := func(r *run, n int) { r.Change("md", func(o *timeline.Object) { o.Machines = n }) }
	scaleDown := func(r *run) {
		asksFor(r, 0)
		r.removeWorker("worker")
	}
	judgeAll(t, map[string]trial{
		"it does": {want: "pass", play: scalesTo("0", func(r *run) {
			scaleDown(r)
			r.count(oldVersion, "cp")
		})},
		"the topology never hands it on": {
			want: notRecovered,
			says: "has yet to ask for 2",
			play: scalesTo("2", func(r *run) {
				r.count(oldVersion, "cp")
			}),
		},
		"one is missing": {want: notRecovered, says: "has 1 Machines and asks for 2", play: scalesTo("2", func(r *run) {
			asksFor(r, 2)
			r.count(oldVersion, "cp")
		})},
		"one is too many": {
			want: notRecovered,
			says: "has 1 Machines and asks for 0",
			play: scalesTo("0", func(r *run) {
				asksFor(r, 0)
				r.count(oldVersion, "cp")
			}),
		},
		"it is paused, and has not looked at its spec": {
			want: notRecovered,
			says: "not yet about its spec",
			play: scalesTo("1", func(r *run) {
				r.Change("md", func(o *timeline.Object) { o.Paused, o.Stale = true, true })
				r.count(oldVersion, "cp")
			}),
		},
		"its VM stays": {want: notRecovered, says: "still has a resource", play: scalesTo("0", func(r *run) {
			asksFor(r, 0)
			r.Gone("worker-vm", "worker")
			r.count(oldVersion, "cp")
		})},
		"etcd has a member too many": {want: notRecovered, says: `["cp" "old"]`, play: scalesTo("0", func(r *run) {
			scaleDown(r)
			r.count(oldVersion, "cp", "old")
		})},
		"etcd cannot be asked": {want: "inconclusive", says: "timed out", play: scalesTo("0", func(r *run) {
			scaleDown(r)
			r.look()
			r.Add(timeline.Event{Census: &timeline.Census{Cluster: "c", Error: "timed out", Began: r.Now}})
		})},
		"the census is from before the step": {want: "inconclusive", says: "not listed", play: func(r *run) {
			r.count(oldVersion, "cp")
			scalesTo("0", func(r *run) {
				scaleDown(r)
				r.look()
			})(r)
		}},
		"etcd is the cloud's": {want: "pass", says: "not checked: etcd's members", play: scalesTo("0", func(r *run) {
			scaleDown(r)
			r.look()
			kubelets := map[string]string{"cp": oldVersion}
			census := timeline.Census{Cluster: "c", Kubelets: kubelets, NoEtcd: "it is hosted", Began: r.Now}
			r.Add(timeline.Event{Census: &census})
		})},
	})
}

func TestAnUpgradedClusterIsAllOnTheNewVersion(t *testing.T) {
	upgrades := func(machine, kubelet string) func(*run) {
		return func(r *run) {
			r.request(timeline.Upgrading, newVersion)
			r.recovers(chaos.Cluster, func() {
				r.Change("md", func(o *timeline.Object) { o.Version = newVersion })
				r.Change("worker", func(o *timeline.Object) { o.Version = machine })
				r.count(kubelet, "cp")
			})
			r.tearDown()
		}
	}
	const notRecovered = "fail, Cluster NotRecovered"
	judgeAll(t, map[string]trial{
		"it is":            {want: "pass", play: upgrades(newVersion, newVersion+"+rke2r1")},
		"a Machine is not": {want: notRecovered, says: "worker has v1.34.3", play: upgrades(oldVersion, newVersion)},
		"a kubelet is not": {want: notRecovered, says: "the kubelet of", play: upgrades(newVersion, oldVersion)},
		"no Node says":     {want: "pass", says: "not checked: the kubelets' versions", play: upgrades(newVersion, "")},
		"one Node does not say": {want: notRecovered, says: "the kubelet of", play: func(r *run) {
			r.request(timeline.Upgrading, newVersion)
			r.recovers(chaos.Cluster, func() {
				r.Change("md", func(o *timeline.Object) { o.Version = newVersion })
				r.Change("worker", func(o *timeline.Object) { o.Version = newVersion })
				r.look()
				kubelets := map[string]string{"cp": newVersion, "worker": ""}
				census := timeline.Census{Cluster: "c", Kubelets: kubelets, Members: []string{"cp"}, Began: r.Now}
				r.Add(timeline.Event{Census: &census})
			})
			r.tearDown()
		}},
	})
}

// moves takes a move, in which the source's objects are deleted and then appear in the target.
func moves(inSource, inTarget func(*run)) func(*run) {
	return func(r *run) {
		r.step(func() { r.Act(timeline.Moving, "Cluster") })
		objects := timeline.Present(r.state().Objects)
		for _, o := range objects {
			if o.Namespace == timelinetest.Namespace {
				r.Change(o.Name, func(o *timeline.Object) { o.ForMove, o.Gone = true, true })
			}
		}
		inSource(r)
		r.Act(timeline.Left, "Cluster")
		for _, o := range objects {
			if o.Namespace == timelinetest.Namespace {
				r.Put(o.Object)
			}
		}
		r.Act(timeline.Moved, "Cluster")
		inTarget(r)
		r.tearDown()
	}
}

func TestAMoveChangesNothing(t *testing.T) {
	quiet := func(r *run) { r.look() }
	recovers := func(r *run) { r.recovers(chaos.Cluster, r.look) }
	judgeAll(t, map[string]trial{
		"it does not": {want: "pass", play: moves(quiet, recovers)},
		"a scale-up may follow": {want: "pass", play: moves(quiet, func(r *run) {
			recovers(r)
			r.step(func() { r.Act(timeline.Patched, "MachineDeployment") })
			r.addWorker("second")
			r.look()
		})},
		"the endpoint drops once": {want: "fail, Cluster EndpointDropped", play: moves(func(r *run) {
			r.outage = refused
			r.probe()
			r.outage = ""
		}, recovers)},
		"a VM is made anew": {want: "fail, VM ResourceDestroyed, VM ResourceCreated", play: moves(quiet, func(r *run) {
			r.resources[1].ID = "another"
			recovers(r)
		})},
		"a Machine is rolled late": {
			want: "fail, Machine MachineRolled, Machine MachineRolled, VM ResourceDestroyed, VM ResourceCreated",
			play: moves(quiet, func(r *run) {
				recovers(r)
				r.after(5 * time.Second)
				r.replaceWorker()
			}),
		},
		"nobody waits for the target": {
			want: "inconclusive",
			says: "before it had recovered",
			play: moves(quiet, quiet),
		},
		"the source looks ready, and the move never ends": {
			want: "fail, Cluster NotRecovered, Cluster MoveFailed",
			says: "the move has not ended",
			play: func(r *run) {
				r.step(func() { r.Act(timeline.Moving, "Cluster") })
				recovers(r)
				r.act(timeline.Action{Verb: timeline.MoveFailed, Error: "blocked"})
				r.tearDown()
			},
		},
	})
}

func TestAProvidersUpgradeRollsNoMachine(t *testing.T) {
	upgrades := func(afterwards func(*run)) func(*run) {
		return func(r *run) {
			r.inject("upgrade-provider", "")
			r.recovers(chaos.Cluster, r.look)
			afterwards(r)
			r.tearDown()
		}
	}
	judgeAll(t, map[string]trial{
		"it does not": {want: "pass", play: upgrades((*run).look)},
		"it does":     {want: "fail, Machine MachineRolled", play: upgrades(func(r *run) { r.Deleting("worker") })},
	})
}
