package check_test

import (
	"slices"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func TestAWindowOfAnUnknownInvariantIsNotHeldAgainstTheProvider(t *testing.T) {
	r := newRun()
	r.Expect(timeline.Window{Invariant: "from-a-later-release"}, true, r.look)
	r.tearDown()
	trial{want: "inconclusive", says: "from-a-later-release could not be judged"}.expectOf(t, check.Judge(r.End()))
}

// The first violation is the verdict's reason, so the order of the table matters.
func TestViolationsAreReportedInAFixedOrder(t *testing.T) {
	r := newRun()
	r.Policy.Endpoint = policy.Block
	r.Add(timeline.Event{Crash: &timeline.Crash{Manager: "capd", Ours: true}})
	pause := r.inject("pause", "Cluster")
	r.Now += 2 * grace
	r.write(timelinetest.Namespace, "Secret", "s", timeline.Creation)
	r.lift(pause)
	r.destroyEndpoint()
	r.Deleting(timelinetest.Bystander)
	r.resources = append(r.resources, chaos.Resource{Kind: "VM", ID: "twin", Cluster: "c", Machine: "worker"})
	r.list()
	r.Change("infra", func(o *timeline.Object) { o.Endpoint = "127.0.0.2:6443" })
	r.expect(chaos.Step{Expect: chaos.Visible, Of: chaos.Cluster}, r.look)
	r.deleteCluster(func() { r.Gone("infra", "worker-vm", "worker", "set", "md", "cp-vm", "cp", "c") })
	r.resources = nil
	r.search()
	r.resources = append(r.resources, vmOf("late"))
	r.list()

	var got []string
	for _, v := range check.Judge(r.End()).Violations {
		got = append(got, v.Reason)
	}
	want := []string{
		"NoCondition", "InfraClusterWentFirst", "AddressChanged", "Duplicate", "BystanderDeleted", "NotRefused",
		"ResourceLeft", "ActedWhilePaused", "Panicked",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
