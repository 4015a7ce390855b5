package explore

import (
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Lifecycle is what fault-free runs have in common.
type Lifecycle struct {
	// Observed counts the writes and calls of one run, of which those with one name are one point.
	Observed int     `json:"observed"`
	Points   []Point `json:"points"`
	// Counts is how many objects of each kind the ready cluster has.
	Counts map[string]int `json:"counts"`
}

// recording is the scenario that records a lifecycle.
func recording() chaos.Scenario {
	return chaos.Scenario{
		Name:        "explore/fault-free",
		Description: "Record the writes and cloud calls of a lifecycle.",
		Steps: []chaos.Step{
			{Inject: faults.RecordWrites},
			{Create: chaos.Manifest},
			{When: chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}, Delete: chaos.Cluster},
			{Expect: chaos.Terminates, Within: e2econfig.WaitDeleteCluster},
		},
	}
}

// Common keeps what every record has. A write that only some runs make could not be replayed.
func Common(records ...*timeline.Timeline) Lifecycle {
	common := lifecycleOf(records[0])
	for _, record := range records[1:] {
		other := lifecycleOf(record)
		common.Points = slices.DeleteFunc(common.Points, other.lacks)
		maps.DeleteFunc(common.Counts, func(kind string, count int) bool { return other.Counts[kind] != count })
	}
	return common
}

func (l Lifecycle) lacks(point Point) bool {
	return !slices.ContainsFunc(l.Points, func(p Point) bool { return p.String() == point.String() })
}

func lifecycleOf(record *timeline.Timeline) Lifecycle {
	builder := lifecycleBuilder{calls: map[string]int{}}
	record.Replay(record.Duration(), builder.add)
	return builder.lifecycle
}

// A lifecycleBuilder turns the events of one run into points.
type lifecycleBuilder struct {
	lifecycle  Lifecycle
	inTeardown bool
	// calls and writes are those of the present phase: the creation, or the teardown.
	calls  map[string]int
	writes []timeline.Write
}

func (b *lifecycleBuilder) add(event timeline.Event, state *timeline.State) {
	isDelete := event.Action != nil && event.Action.Verb == timeline.Deleted
	switch {
	case isDelete && !b.inTeardown:
		b.startTeardown(state)
	case event.Call != "":
		b.addCall(event.Call)
	case event.Write != nil:
		b.addWrite(*event.Write)
	}
}

// startTeardown counts writes and calls anew, because this is where a teardown's faults are injected.
func (b *lifecycleBuilder) startTeardown(state *timeline.State) {
	b.lifecycle.Counts = state.ObjectCounts()
	b.inTeardown = true
	b.calls = map[string]int{}
	b.writes = nil
}

func (b *lifecycleBuilder) addCall(method string) {
	b.lifecycle.Observed++
	b.calls[method]++
	point := Point{Method: method, Nth: b.calls[method]}
	// How often a provider polls depends on timing, so only the first read could be replayed.
	if point.isRead() && point.Nth > 1 {
		return
	}
	b.addPoint(point)
}

func (b *lifecycleBuilder) addWrite(write timeline.Write) {
	b.lifecycle.Observed++
	name := write.Name()
	// A fault with this name would fall on the earlier write that fits it.
	shadowed := slices.ContainsFunc(b.writes, func(earlier timeline.Write) bool { return earlier.Is(name) })
	if !shadowed {
		b.addPoint(Point{Write: name, By: write.By, Killable: write.Killable})
	}
	b.writes = append(b.writes, write)
}

func (b *lifecycleBuilder) addPoint(point Point) {
	point.Teardown = b.inTeardown
	point.Order = len(b.lifecycle.Points)
	b.lifecycle.Points = append(b.lifecycle.Points, point)
}
