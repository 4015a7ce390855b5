package timeline_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestATriggerIgnoresTheObjectsOfEarlierSteps(t *testing.T) {
	deleting := chaos.Trigger{Role: chaos.WorkerMachine, State: chaos.Deleting}
	exists := chaos.Trigger{Role: chaos.WorkerMachine, State: chaos.Exists}
	b := readyCluster()
	act(b, timeline.Deleted, "WorkerMachine", "worker")
	b.Gone("worker")
	equal(t, "deleting, in its own step", stateOf(b).Shown(deleting), true)
	equal(t, "exists, with no successor", stateOf(b).Shown(exists), false)

	b.Machine("second", false)
	equal(t, "exists, with a successor", stateOf(b).Shown(exists), true)

	act(b, timeline.Injected, "other")
	equal(t, "deleting, in a later step", stateOf(b).Shown(deleting), false)
	equal(t, "deleting, ever", stateOf(b).Holds(deleting), true)
}

func TestATriggerIgnoresTheWritesOfEarlierSteps(t *testing.T) {
	written := chaos.Trigger{Role: chaos.Write, State: "patch Machine worker +finalizer"}
	b := readyCluster()
	changes := []string{"spec", "+finalizer"}
	b.Add(timeline.Event{Write: &timeline.Write{Verb: "patch", Kind: "Machine", Role: "worker", Changes: changes}})
	equal(t, "in its own step", stateOf(b).Shown(written), true)
	act(b, timeline.Injected, "other")
	equal(t, "in a later step", stateOf(b).Shown(written), false)
}

func TestReadyIsShownOnlyByEvidenceFromAfterTheLastAction(t *testing.T) {
	ready := chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}
	b := readyCluster()
	b.HasInventory = true
	list := func(began time.Duration, resources ...chaos.Resource) {
		b.Add(timeline.Event{Inventory: &timeline.Inventory{Began: began, Resources: resources}})
	}
	probe := func(began time.Duration) { b.Add(timeline.Event{Probe: &timeline.Probe{Cluster: "c", Began: began}}) }
	vm := chaos.Resource{Kind: "VM", Machine: "cp"}
	injected := act(b, timeline.Injected, "fault")

	list(injected, vm)
	probe(injected - 1)
	equal(t, "with an old probe", stateOf(b).Shown(ready), false)
	probe(injected)
	equal(t, "with new evidence", stateOf(b).Shown(ready), true)
	list(injected-1, vm)
	equal(t, "with an old listing", stateOf(b).Shown(ready), false)
	list(injected)
	endpointReady := chaos.Trigger{Role: chaos.Endpoint, State: chaos.Ready}
	equal(t, "with no control plane machine left", stateOf(b).Shown(endpointReady), false)
	list(injected, vm)
	b.Add(timeline.Event{Watch: &timeline.Watch{Of: "machines", Error: "403"}})
	equal(t, "with a broken watch", stateOf(b).Shown(ready), false)
}
