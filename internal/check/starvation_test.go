package check_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

var (
	idle    = timeline.Load{Pressure: 0.1}
	crowded = timeline.Load{Pressure: 1, Runnable: 20}
)

// under lets time pass under a load. A cluster that is moving reaches a new stage every ten seconds.
func (r *run) under(load timeline.Load, length time.Duration, moving bool) {
	for end := r.Now + length; r.Now < end; {
		r.Now += 10 * time.Second
		r.Add(timeline.Event{Load: &load})
		if moving {
			r.Change("worker", func(o *timeline.Object) { o.Node = fmt.Sprint("node at ", r.Now) })
		}
	}
}

func TestLoadEarnsTheSameClusterMoreTime(t *testing.T) {
	judgeAll(t, map[string]trial{
		"it then goes": {want: "pass", says: "terminates was given 1m0s more", play: func(r *run) {
			r.deleteCluster(func() {
				r.under(crowded, timelinetest.Bound*3/2, true)
				r.allGone()
			})
			r.search()
		}},
		"it stays once the load is over": {want: "fail, Cluster FinalizerHeld", says: "after 2m0s", play: func(r *run) {
			r.deleteCluster(func() {
				r.under(crowded, timelinetest.Bound, true)
				r.under(idle, timelinetest.Bound, false)
			})
		}},
		"the load never ends": {want: "inconclusive", says: "starved", play: func(r *run) {
			r.deleteCluster(func() { r.under(crowded, 5*timelinetest.Bound, true) })
		}},
		"it has stopped moving": {want: "fail, Cluster FinalizerHeld", says: "after 1m0s", play: func(r *run) {
			r.deleteCluster(func() { r.under(crowded, timelinetest.Bound, false) })
		}},
		"a flapping condition is no movement": {
			want: "fail, Cluster FinalizerHeld",
			says: "after 1m0s",
			play: func(r *run) {
				r.deleteCluster(func() {
					for i := range 6 {
						says(r.Builder, "worker", timeline.Condition{
							Type:    "Ready",
							Status:  "False",
							Message: fmt.Sprint("attempt ", i),
						})
						r.under(crowded, 10*time.Second, false)
					}
				})
			},
		},
		"a starved window does not void a leak": {want: "fail, VM ResourceLeft", play: func(r *run) {
			r.destroyEndpoint()
			r.recovers(chaos.Endpoint, func() {
				r.look()
				r.under(crowded, 5*timelinetest.Bound, true)
			})
			r.resources = append(r.resources, chaos.Resource{Kind: "VM", ID: "stray", Cluster: "c"})
			r.tearDown()
		}},
		"a starved window does not void another": {want: "fail, Cluster NotRecovered", play: func(r *run) {
			r.destroyEndpoint()
			r.recovers(chaos.Endpoint, r.look)
			r.deleteCluster(func() { r.under(crowded, 5*timelinetest.Bound, true) })
		}},
	})
}

func TestAnotherScenariosStaleWatchEarnsMoreTimeAndExcusesNoHang(t *testing.T) {
	withheld := timeline.Event{Withheld: "Machine"}
	judgeAll(t, map[string]trial{
		"it then goes": {want: "pass", says: "terminates was given 1m0s more", play: func(r *run) {
			r.deleteCluster(func() {
				r.Add(withheld)
				r.under(idle, timelinetest.Bound*3/2, false)
				r.allGone()
			})
			r.search()
		}},
		"it stays": {want: "fail, Cluster FinalizerHeld", says: "after 2m0s", play: func(r *run) {
			r.deleteCluster(func() { r.Add(withheld) })
		}},
	})
}
