package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Lifecycle is what fault-free runs have in common.
type Lifecycle struct {
	// Observed counts the writes and calls of one run, of which those with one name are one point.
	Observed int     `json:"observed"`
	Points   []Point `json:"points"`
	// Counts is how many objects of each kind the ready cluster has.
	Counts map[string]int `json:"counts"`
	// CountsAfter takes its place around a scenario. It has the counts after each step that expects a recovery.
	CountsAfter map[int]map[string]int `json:"countsAfter,omitempty"`
	// Listed has the names of the plans that known issues say will fail.
	Listed []string `json:"listed,omitempty"`

	// base is the scenario that is searched around. It is nil for the plain lifecycle.
	base *chaos.Scenario
}

// recording is the scenario that records a lifecycle.
func recording(base *chaos.Scenario) chaos.Scenario {
	if base != nil {
		s, _ := recordingAround(*base)
		return s
	}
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
func Common(base *chaos.Scenario, records ...*timeline.Timeline) Lifecycle {
	common := lifecycleOf(base, records[0])
	for _, record := range records[1:] {
		other := lifecycleOf(base, record)
		common.Points = slices.DeleteFunc(common.Points, other.lacks)
		keepEqual(common.Counts, other.Counts)
		for step, counts := range common.CountsAfter {
			keepEqual(counts, other.CountsAfter[step])
		}
	}
	common.Listed = listedPlans(records[0].Policy)
	return common
}

func listedPlans(p policy.Policy) []string {
	names := slices.Clone(p.KnownElsewhere)
	for _, issue := range p.KnownIssues {
		names = append(names, issue.Scenarios...)
	}
	for _, unmeasured := range p.Unmeasured {
		names = append(names, unmeasured.Scenarios...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, namePrefix) })
}

// lists reports whether a known issue names a fault. Around a scenario, the plan's name goes on with its step.
func (l Lifecycle) lists(f Fault) bool {
	name := namePrefix + Plan{f}.slug()
	return slices.ContainsFunc(l.Listed, func(listed string) bool { return strings.HasPrefix(name, listed) })
}

func keepEqual(counts, others map[string]int) {
	maps.DeleteFunc(counts, func(kind string, count int) bool { return others[kind] != count })
}

// only returns the lifecycle with just the points whose names match a glob.
func (l Lifecycle) only(glob string) (Lifecycle, error) {
	var names []string
	var matching []Point
	for _, point := range l.Points {
		names = append(names, point.String())
		if policy.Glob(glob, point.String()) {
			matching = append(matching, point)
		}
	}
	if len(matching) == 0 && glob != "" {
		nearest, _ := yamlfile.Nearest(glob, names)
		return l, fmt.Errorf("--only %q matches none of the points in %s; the nearest is %q", glob, stateFile, nearest)
	}
	l.Points = matching
	return l, nil
}

func (l Lifecycle) lacks(point Point) bool {
	return !slices.ContainsFunc(l.Points, point.isAt)
}

func lifecycleOf(base *chaos.Scenario, record *timeline.Timeline) Lifecycle {
	if base != nil {
		return lifecycleAround(base, record)
	}
	builder := lifecycleBuilder{calls: map[string]int{}}
	record.Replay(record.Duration(), builder.add)
	return builder.lifecycle
}

// A lifecycleBuilder turns the events of one run into points.
type lifecycleBuilder struct {
	lifecycle Lifecycle
	// phase has the fields that all the points of the present phase share.
	phase Point
	// calls and writes are those of the present phase.
	calls  map[string]int
	writes []timeline.Write
}

func (b *lifecycleBuilder) add(event timeline.Event, state *timeline.State) {
	isDelete := event.Action != nil && event.Action.Verb == timeline.Deleted
	switch {
	case isDelete && !b.phase.Teardown:
		b.lifecycle.Counts = state.ObjectCounts()
		b.startPhase(Point{Teardown: true})
	default:
		b.observe(event)
	}
}

func (b *lifecycleBuilder) observe(event timeline.Event) {
	switch {
	case event.Call != "":
		b.addCall(event.Call)
	case event.Write != nil:
		b.addWrite(*event.Write)
	}
}

// startPhase counts writes and calls anew, because this is where a phase's faults are injected.
func (b *lifecycleBuilder) startPhase(phase Point) {
	b.phase = phase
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
		b.addPoint(Point{Write: name, By: write.By, Killable: write.Killable, Watched: write.Watched})
	}
	b.writes = append(b.writes, write)
}

func (b *lifecycleBuilder) addPoint(point Point) {
	point.Teardown = b.phase.Teardown
	point.Step = b.phase.Step
	point.Action = b.phase.Action
	point.Order = len(b.lifecycle.Points)
	b.lifecycle.Points = append(b.lifecycle.Points, point)
}
