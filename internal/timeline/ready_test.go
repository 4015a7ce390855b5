package timeline_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func TestWhenAClusterIsReady(t *testing.T) {
	asksFor := func(machines int) func(*builder) {
		return func(b *builder) {
			b.Put(timeline.Object{Ref: timelinetest.Core("MachineDeployment", "md"), Machines: machines})
		}
	}
	changed := func(name string, change func(*timeline.Object)) func(*builder) {
		return func(b *builder) { b.Change(name, change) }
	}
	for name, test := range map[string]struct {
		given func(*builder)
		ready bool
	}{
		"it has all its Machines": {asksFor(2), true},
		"a Machine is missing":    {asksFor(3), false},
		"it has no conditions":    {changed("c", func(o *timeline.Object) { o.Conditions = nil }), false},
		"a Machine has no Node":   {changed("worker", func(o *timeline.Object) { o.Node = "" }), false},
		"its status is stale":     {changed("c", func(o *timeline.Object) { o.Stale = true }), false},
		"it is stale since it is paused": {changed("c", func(o *timeline.Object) {
			o.Stale = true
			o.Paused = true
		}), true},
		"its infrastructure is going":         {func(b *builder) { b.Deleting("infra") }, false},
		"a Machine's infrastructure is going": {func(b *builder) { b.Deleting("worker-vm") }, false},
		"a Machine's owner is going":          {func(b *builder) { b.Deleting("set") }, false},
		"a delete has yet to show": {func(b *builder) {
			act(b, timeline.Deleted, "Machine", "worker")
		}, false},
		"a fault has yet to show": {func(b *builder) { act(b, timeline.Injected, "hang", "worker") }, false},
		"the fault was lifted": {func(b *builder) {
			act(b, timeline.Injected, "hang", "worker")
			act(b, timeline.Lifted, "hang")
		}, true},
		"a Machine lost its resource": {func(b *builder) {
			b.List(chaos.Resource{Machine: "worker"})
			b.List()
		}, false},
		"a pool lacks Nodes": {func(b *builder) {
			b.Put(timeline.Object{Ref: timelinetest.Core("MachinePool", "pool")})
		}, false},
	} {
		b := readyCluster()
		test.given(b)
		equal(t, name, stateOf(b).Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}), test.ready)
	}
}
