// Package explore looks for failures that no scenario was written for. It records a fault-free
// lifecycle, and then runs it again with a fault at each of its writes and calls to the cloud.
package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Point is a place in a lifecycle where a fault can fall: a write by its name, or the Nth call of a method.
type Point struct {
	Write  string `json:"write,omitempty"`
	Method string `json:"method,omitempty"`
	Nth    int    `json:"nth,omitempty"`
	// By is the manager that writes.
	By       string `json:"by,omitempty"`
	Killable bool   `json:"killable,omitempty"`
	// Teardown means that it comes after the Cluster is deleted.
	Teardown bool `json:"teardown,omitempty"`
	// Order is its place in the lifecycle.
	Order int `json:"order"`
}

func (p Point) String() string {
	name := cmp.Or(p.Write, fmt.Sprintf("call %d of %s", p.Nth, p.Method))
	if p.Teardown {
		return name + " in teardown"
	}
	return name
}

// A Lifecycle is what fault-free runs have in common.
type Lifecycle struct {
	// Observed counts the writes and calls of one run, of which those with one name are one point.
	Observed int     `json:"observed"`
	Points   []Point `json:"points"`
	// Counts is the ready cluster's census.
	Counts map[string]int `json:"counts"`
}

func recording() chaos.Scenario {
	return chaos.Scenario{Name: "explore/fault-free", Description: "Record the writes and cloud calls of a lifecycle.", Steps: []chaos.Step{
		{Inject: faults.RecordWrites}, {Create: chaos.Manifest}, {When: ready, Delete: chaos.Cluster}, {Expect: chaos.Terminates, Within: e2econfig.WaitDeleteCluster}}}
}

var ready = chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}

// Common keeps what every record has. A write that only some runs make could not be replayed.
func Common(records ...*timeline.Timeline) Lifecycle {
	common := lifecycleOf(records[0])
	for _, record := range records[1:] {
		other := lifecycleOf(record)
		common.Points = slices.DeleteFunc(common.Points, func(p Point) bool {
			return !slices.ContainsFunc(other.Points, func(q Point) bool { return p.String() == q.String() })
		})
		maps.DeleteFunc(common.Counts, func(key string, count int) bool { return other.Counts[key] != count })
	}
	return common
}

func lifecycleOf(t *timeline.Timeline) (l Lifecycle) {
	calls := map[string]int{}
	var since []timeline.Write
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		p := Point{Teardown: l.Counts != nil, Order: len(l.Points)}
		switch {
		case e.Action != nil && e.Action.Verb == timeline.Deleted && !p.Teardown:
			// A teardown's faults are injected here, so from here names and calls count anew.
			l.Counts, calls, since = s.ObjectCounts(), map[string]int{}, nil
		case e.Call != "":
			calls[e.Call]++
			p.Method, p.Nth = e.Call, calls[e.Call]
			l.Observed, l.Points = l.Observed+1, append(l.Points, p)
		case e.Write != nil:
			p.Write, p.By, p.Killable = e.Write.Name(), e.Write.By, e.Write.Killable
			// A fault with this name would fall on the earlier write that fits it.
			if l.Observed++; !slices.ContainsFunc(since, func(w timeline.Write) bool { return w.Is(p.Write) }) {
				l.Points = append(l.Points, p)
			}
			since = append(since, *e.Write)
		}
	})
	return l
}

// significance is 0 for a finalizer, 1 for the making or removing of something, 3 for a report of progress and 2 for the rest.
func (p Point) significance() int {
	switch {
	case strings.HasSuffix(p.Write, "finalizer"):
		return 0
	case len(strings.Fields(p.Write)) < 4 || strings.HasSuffix(p.Write, "entry"):
		return 1
	case strings.HasSuffix(p.Write, " progress"):
		return 3
	}
	return 2
}
