package timeline_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func TestARestLastsFromReadinessToTheNextAction(t *testing.T) {
	b := readyCluster()
	rest := func() *timeline.Rest { return stateOf(b).Rest(timelinetest.Namespace) }
	equal(t, "before the watches have synced", rest(), nil)

	b.Add(timeline.Event{Synced: true})
	synced := b.Now
	b.Change("worker", func(o *timeline.Object) { o.Node = "" })
	equal(t, "when it stops being ready by itself", rest(), &timeline.Rest{Since: synced})

	b.Change("worker", func(o *timeline.Object) { o.Node = "worker" })
	act(b, timeline.Injected, "outage")
	equal(t, "under a fault", rest(), nil)
	equal(t, "the bystander's", stateOf(b).Rest(timelinetest.Bystander), &timeline.Rest{Since: synced})

	lifted := act(b, timeline.Lifted, "outage")
	equal(t, "after the lift", rest(), &timeline.Rest{Since: lifted})
}

func TestEditsTrailUntilTheFirstGap(t *testing.T) {
	const grace = 10
	calm := func(field string, times ...time.Duration) time.Duration {
		var rest timeline.Rest
		for _, at := range times {
			change := timeline.Change{Fields: []string{field}}
			rest.Changes = append(rest.Changes, timeline.TimedChange{Change: change, At: at})
		}
		return rest.Calm(grace)
	}
	equal(t, "no edits", calm("status.ready", 5), grace)
	equal(t, "a gap", calm("spec.size", 5, 12, 30), 12+grace)
	equal(t, "no gap", calm("spec.size", 9, 18, 27, 36, 45, 54), 5*grace)
}
