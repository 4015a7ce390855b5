package check_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func TestRecoveryNeedsEvidenceFromAfterTheFault(t *testing.T) {
	judgeAll(t, map[string]trial{
		"the endpoint comes back": {want: "pass", play: func(r *run) {
			r.destroyEndpoint()
			r.recovers(chaos.Endpoint, func() {
				r.outage = ""
				r.after(time.Second)
			})
			r.tearDown()
		}},
		"the only API server answers once more as it dies": {want: "fail, Cluster NotRecovered", play: func(r *run) {
			r.destroyMachine("cp")
			r.recovers(chaos.Endpoint, func() {
				r.look()
				r.outage = refused
				r.after(time.Second)
			})
			r.tearDown()
		}},
		"the last answer is from before the fault": {want: "fail, Cluster NotRecovered", play: func(r *run) {
			r.inject("cut-cable", "")
			r.recovers(chaos.Endpoint, func() {
				r.outage = refused
				r.after(time.Second)
			})
			r.tearDown()
		}},
		"no probe ends": {want: "inconclusive", says: "no probe ended", play: func(r *run) {
			r.inject("cut-cable", "")
			r.recovers(chaos.Endpoint, r.list)
			r.tearDown()
		}},
		"a dead worker still looks ready": {
			want: "fail, Cluster NotRecovered",
			says: "no resource for Machine ns/worker",
			play: func(r *run) {
				r.destroyMachine("worker")
				r.recovers(chaos.Cluster, r.look)
				r.tearDown()
			},
		},
		"a hung worker still looks ready": {want: "fail, Cluster NotRecovered", play: func(r *run) {
			r.prove(r.arm(timeline.Action{Subject: "hang-kubelet", UIDs: []string{"worker"}}))
			r.recovers(chaos.Cluster, r.look)
			r.tearDown()
		}},
		"a dead worker is replaced": {want: "pass", play: func(r *run) {
			r.destroyMachine("worker")
			r.recovers(chaos.Cluster, r.replaceWorker)
			r.tearDown()
		}},
		"the status is about an earlier spec": {want: "fail, Cluster NotRecovered", play: func(r *run) {
			r.inject("edit", "")
			r.Change("c", func(o *timeline.Object) { o.Stale = true })
			r.recovers(chaos.Cluster, r.look)
			r.tearDown()
		}},
		"the first replacement does not count for the second": {want: "fail, Machine NotRecovered", play: func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.recovers(chaos.WorkerMachine, r.replaceWorker)
			r.inject("unplug", "")
			r.recovers(chaos.WorkerMachine, r.look)
			r.tearDown()
		}},
		"the watch is broken": {
			want: "inconclusive",
			says: "the watch on machines was broken: 403",
			play: func(r *run) {
				r.inject("unplug", "")
				r.Add(timeline.Event{Watch: &timeline.Watch{Of: "machines", Error: "403"}})
				r.recovers(chaos.Cluster, r.look)
				r.Add(timeline.Event{Watch: &timeline.Watch{Of: "machines"}})
				r.tearDown()
			},
		},
	})
}

func TestNoWindowClosesOnWhatIsAboutToGo(t *testing.T) {
	twoMachines := chaos.Step{Expect: chaos.SameState, Counts: map[string]int{"Machine": 2}}
	judgeAll(t, map[string]trial{
		"the control plane is going": {want: "fail, Cluster NotRecovered", play: func(r *run) {
			r.delete(chaos.ControlPlaneMachine, "cp")
			r.recovers(chaos.Endpoint, func() {
				r.look()
				r.Gone("cp-vm", "cp")
				r.outage = refused
				r.after(time.Second)
			})
			r.tearDown()
		}},
		"the endpoint outlasts the bound": {want: "pass", play: func(r *run) {
			r.delete(chaos.InfraCluster, "infra")
			r.recovers(chaos.Endpoint, r.look)
			r.tearDown()
		}},
		"a Machine that is going": {want: "fail, Cluster StateDiffers", play: func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.expect(twoMachines, func() {
				r.look()
				r.removeWorker("worker")
			})
			r.tearDown()
		}},
		"a Machine that is held": {want: "pass", play: func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.expect(twoMachines, r.look)
			r.tearDown()
		}},
	})
}

func TestAWindowRunsFromTheEndOfTheStepBefore(t *testing.T) {
	judgeAll(t, map[string]trial{
		"a hold takes nothing from a recovery": {want: "pass", play: func(r *run) {
			r.destroyEndpoint()
			r.hold(timelinetest.Bound)
			r.recovers(chaos.Endpoint, func() {
				r.outage = ""
				r.after(timelinetest.Bound / 2)
			})
			r.tearDown()
		}},
		"no-collateral still watches after a long hold": {want: "fail, VM DestroyedMeanwhile", play: func(r *run) {
			r.inject("unplug", "")
			r.hold(2 * timelinetest.Bound)
			r.expect(chaos.Step{Expect: chaos.NoCollateral}, func() {
				r.removeVM("worker")
				r.after(timelinetest.Bound / 2)
			})
			r.tearDown()
		}},
		"a hold adds nothing to a deletion": {want: "fail, Machine FinalizerHeld", play: func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.hold(timelinetest.Bound / 2)
			r.expect(chaos.Step{Expect: chaos.Terminates, Of: chaos.WorkerMachine}, func() {
				r.Now += timelinetest.Bound * 3 / 4
				r.removeWorker("worker")
			})
		}},
	})
}

func TestAnEarlierDeletionMeetsNoLaterStep(t *testing.T) {
	r := newRun()
	r.delete(chaos.WorkerMachine, "worker")
	deleting := chaos.Trigger{Role: chaos.WorkerMachine, State: chaos.Deleting}
	if !r.state().Shown(deleting) {
		t.Error("the trigger does not hold during the first deletion")
	}
	r.recovers(chaos.WorkerMachine, r.replaceWorker)
	r.inject("unplug", "")
	if r.state().Shown(deleting) {
		t.Error("the trigger holds for a Machine that went earlier")
	}
	r.expect(chaos.Step{Expect: chaos.Terminates, Of: chaos.WorkerMachine}, nothing)
	r.tearDown()
	trial{want: "inconclusive", says: "no WorkerMachine is being deleted"}.expectOf(t, check.Judge(r.End()))
}

func TestALiftAllowsOnlyForAsLongAsItsFaultBlockedADeletion(t *testing.T) {
	const blocked = 20 * time.Second
	goesAfter := func(took time.Duration) func(*run) {
		return func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.recovers(chaos.WorkerMachine, r.replaceWorker)
			fault := r.inject("deny-delete", "InfraCluster")
			r.hold(10 * time.Minute)
			r.delete(chaos.Cluster, "c")
			r.hold(blocked)
			r.lift(fault)
			r.expect(chaos.Step{Expect: chaos.Terminates}, func() {
				r.Now += took
				r.allGone()
			})
			r.search()
		}
	}
	judgeAll(t, map[string]trial{
		"within the allowance": {want: "pass", play: goesAfter(timelinetest.Bound + blocked - time.Second)},
		"past it": {
			want: "fail, Cluster FinalizerHeld",
			play: goesAfter(timelinetest.Bound + blocked + time.Second),
		},
	})
}

func TestAFaultExcusesOnlyTheOutageThatItCaused(t *testing.T) {
	endpointGoesFirst := func(r *run) {
		r.deleteCluster(func() {
			r.outage = refused
			r.after(0)
			r.after(5 * time.Second)
			r.allGone()
		})
		r.search()
	}
	judgeAll(t, map[string]trial{
		"a destroyed endpoint": {want: "pass", play: func(r *run) {
			r.destroyEndpoint()
			endpointGoesFirst(r)
		}},
		"a destroyed worker": {want: "fail, DevCluster EndpointWentFirst", play: func(r *run) {
			r.destroyMachine("worker")
			endpointGoesFirst(r)
		}},
		"the only control plane machine": {want: "pass", play: func(r *run) {
			r.destroyMachine("cp")
			r.look()
			endpointGoesFirst(r)
		}},
		"one of three": {want: "fail, DevCluster EndpointWentFirst", play: func(r *run) {
			r.Machine("cp-2", true)
			r.Machine("cp-3", true)
			r.destroyMachine("cp")
			r.look()
			endpointGoesFirst(r)
		}},
		"a second that is still coming up": {want: "fail, DevCluster EndpointWentFirst", play: func(r *run) {
			r.Put(timeline.Object{Ref: timelinetest.Core("Machine", "cp-2"), InControlPlane: true})
			endpointGoesFirst(r)
		}},
		"one of two, and so the quorum": {want: "pass", play: func(r *run) {
			r.Machine("cp-2", true)
			r.destroyMachine("cp")
			r.look()
			endpointGoesFirst(r)
		}},
		"an endpoint that came back": {want: "fail, DevCluster EndpointWentFirst", play: func(r *run) {
			r.destroyEndpoint()
			r.recovers(chaos.Endpoint, func() {
				r.outage = ""
				r.look()
			})
			endpointGoesFirst(r)
		}},
	})
}

func TestSameStateCountsWhatIsThereNow(t *testing.T) {
	counts := func(key string, count int) chaos.Step {
		return chaos.Step{Expect: chaos.SameState, Counts: map[string]int{key: count}}
	}
	judgeAll(t, map[string]trial{
		"as it was": {want: "pass", play: func(r *run) {
			r.expect(counts("inventory/VM", 2), r.look)
			r.tearDown()
		}},
		"the last listing is from before the fault": {want: "fail, Cluster StateDiffers", play: func(r *run) {
			r.inject("unplug", "")
			r.expect(counts("inventory/VM", 2), func() {
				r.removeVM("worker")
				r.look()
			})
			r.tearDown()
		}},
		"a kind that the inventory never lists": {want: "inconclusive", says: `"VM"`, play: func(r *run) {
			r.expect(counts("inventory/VMs", 0), r.look)
			r.tearDown()
		}},
	})
}

func TestVisibleNeedsANewConditionThatNamesTheKind(t *testing.T) {
	complains := func(r *run, message string) {
		says(r.Builder, "c", timeline.Condition{Type: "Deleting", Status: "True", Message: message})
	}
	pointsAt := func(role chaos.Role, message string) func(*run) {
		return func(r *run) {
			r.inject("unplug", "")
			r.expect(chaos.Step{Expect: chaos.Visible, Of: role}, func() { complains(r, message) })
			r.tearDown()
		}
	}
	afterFault := func(message string) func(*run) { return pointsAt(chaos.Machine, message) }
	judgeAll(t, map[string]trial{
		"one in the role": {want: "pass", play: pointsAt(chaos.WorkerMachine, "Machine worker: stuck")},
		"one outside it": {
			want: "fail, Machine NoCondition",
			play: pointsAt(chaos.ControlPlaneMachine, "Machine worker: stuck"),
		},
		"by itself":       {want: "pass", play: afterFault("Machine worker is stuck")},
		"in another kind": {want: "fail, Machine NoCondition", play: afterFault("waiting for a MachineDeployment")},
		"in an API group": {want: "fail, Machine NoCondition", play: afterFault("waiting for machine.example.com")},
		"before the fault": {want: "fail, Machine NoCondition", play: func(r *run) {
			complains(r, "Machine worker is slow")
			afterFault("Machine worker is slow")(r)
		}},
	})
}

func TestAPassNeedsEveryStepAndEveryProof(t *testing.T) {
	judgeAll(t, map[string]trial{
		"one proof, twice, for two injections": {
			want: "inconclusive",
			says: "refuse-write never took effect",
			play: func(r *run) {
				first := r.inject(hostapi.RefuseWrite, "")
				r.arm(timeline.Action{Subject: hostapi.RefuseWrite})
				r.prove(first)
				r.tearDown()
			},
		},
		"a step that never ran": {want: "inconclusive", says: "1 (expect recovers)", play: func(r *run) {
			r.Steps = []string{"expect recovers"}
			r.tearDown()
		}},
		"a hang lists the steps after it": {
			want: "fail, Cluster FinalizerHeld",
			says: "not completed: 3 (expect recovers)",
			play: func(r *run) {
				r.delete(chaos.Cluster, "c")
				r.expect(chaos.Step{Expect: chaos.Terminates}, nothing)
				r.Steps = append(r.Steps, "expect recovers")
			},
		},
		"a Machine's going is no teardown": {want: "inconclusive", says: "no teardown was judged", play: func(r *run) {
			r.delete(chaos.WorkerMachine, "worker")
			r.expect(chaos.Step{Expect: chaos.Terminates}, func() { r.removeWorker("worker") })
		}},
		"no search": {want: "inconclusive", says: "no search for leftovers", play: func(r *run) {
			r.deleteCluster(r.allGone)
		}},
		"a group that did not answer": {want: "pass", says: "not checked: the API group metrics", play: func(r *run) {
			r.Add(timeline.Event{Unseen: "the API group metrics"})
			r.tearDown()
		}},
	})
}

func TestAFaultIsUnreachedOnlyInAHealthyLife(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*run)
		unreached bool
	}{
		"healthy": {(*run).look, true},
		"stalled": {func(r *run) {
			r.removeVM("worker")
			r.look()
		}, false},
	} {
		r := newRun()
		r.arm(timeline.Action{Subject: hostapi.RefuseWrite})
		r.recovers(chaos.Cluster, func() { test.meanwhile(r) })
		r.Add(timeline.Event{Problem: &timeline.Problem{Message: "nothing triggered it", Unreached: true}})
		r.tearDown()
		if j := check.Judge(r.End()); j.Unreached != test.unreached || (j.Verdict == check.Fail) == test.unreached {
			t.Errorf("%s: got %s, unreached %t", name, j.Verdict, j.Unreached)
		}
	}
}
