package check_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestNoNodeOutlivesItsMachine(t *testing.T) {
	replace := func(r *run) {
		r.delete(chaos.WorkerMachine, "worker")
		r.recovers(chaos.WorkerMachine, r.replaceWorker)
	}
	finds := func(r *run, nodes ...string) {
		r.Expect(timeline.Window{Invariant: chaos.NoLeak, Of: chaos.Machine, UIDs: []string{"worker"}}, false, func() {
			r.Add(timeline.Event{Nodes: &timeline.Nodes{Cluster: "c", Names: nodes}})
		})
		r.tearDown()
	}
	judgeAll(t, map[string]trial{
		"it went": {want: "pass", play: func(r *run) {
			replace(r)
			finds(r, "cp", "second")
		}},
		"it stayed": {want: "fail, Node NodeLeft", play: func(r *run) {
			replace(r)
			finds(r, "cp", "second", "worker")
		}},
		"never asked": {want: "pass", says: "not checked: whether the Node worker went", play: func(r *run) {
			replace(r)
			r.tearDown()
		}},
		"the successor has its name": {want: "pass", play: func(r *run) {
			replace(r)
			r.Change("second", func(o *timeline.Object) { o.Node = "worker" })
			finds(r, "cp", "worker")
		}},
	})
}
