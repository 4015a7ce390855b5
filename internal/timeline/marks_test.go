package timeline_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestActionsWithNoWaitBetweenThemAreOneDisturbance(t *testing.T) {
	b := readyCluster()
	first := act(b, timeline.Injected, "a")
	second := act(b, timeline.Injected, "b")
	waited := act(b, timeline.Waited, "wait-hold")
	want := timeline.Marks{Acted: second, Waited: waited, Disturbed: first, Asked: second, Cutoff: second}
	equal(t, "the marks", stateOf(b).Marks, want)

	third := act(b, timeline.Deleted, "Cluster", "c")
	equal(t, "the next disturbance", stateOf(b).Disturbed, third)
}

func TestALiftAllowsForAsLongAsItsFaultBlockedADeletion(t *testing.T) {
	b := readyCluster()
	act(b, timeline.Injected, "deny")
	b.Now += time.Hour
	b.Deleting("c")
	began := b.Now
	b.Now += time.Minute
	blocked := act(b, timeline.Lifting, "deny") - began
	lifted := act(b, timeline.Lifted, "deny")
	equal(t, "after the lift", stateOf(b).Backoff, blocked)

	b.Now += time.Second
	elapsed := act(b, timeline.Injected, "other") - lifted
	equal(t, "after a later action", stateOf(b).Backoff, blocked-elapsed)

	act(b, timeline.Deleted, "WorkerMachine", "worker")
	equal(t, "after a new delete", stateOf(b).Backoff, 0)
}

func TestADeletionFromBeforeTheFaultCountsFromTheInjection(t *testing.T) {
	b := readyCluster()
	b.Deleting("c")
	b.Now += time.Hour
	injected := act(b, timeline.Injected, "deny")
	lifting := act(b, timeline.Lifting, "deny")
	equal(t, "the allowance", stateOf(b).Backoff, lifting-injected)
}

func TestOnlyRecordsBeforeRevision2TakeEffectsFromNames(t *testing.T) {
	effect := func(revision int, fault string, recorded timeline.Effect) timeline.Effect {
		s := timeline.NewState(timeline.Header{Revision: revision})
		s.Apply(timeline.Event{Action: &timeline.Action{Verb: timeline.Injected, Subject: fault, Effect: recorded}})
		return s.Injections[0].Effect
	}
	for fault, want := range map[string]timeline.Effect{
		"destroy-endpoint": timeline.CutsEndpoint,
		"destroy-machine":  timeline.DestroysMachine,
		"pause":            timeline.Pauses,
		"force-delete":     timeline.StripsFinalizers,
		"deny-delete":      "",
	} {
		equal(t, fault+" at revision 0", effect(0, fault, ""), want)
		equal(t, fault+" at revision 1", effect(1, fault, ""), want)
		equal(t, fault+" at revision 2, with none recorded", effect(2, fault, ""), "")
		equal(t, fault+" at revision 2", effect(2, fault, timeline.Pauses), timeline.Pauses)
	}
}
