package explore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func scaling() *chaos.Scenario {
	ready := chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}
	return &chaos.Scenario{Name: "mine", Cluster: chaos.Shape{Flavor: "topology"}, Steps: []chaos.Step{
		{Create: chaos.Manifest},
		{When: ready, Scale: chaos.MachineDeployment, To: "2"},
		{Expect: chaos.Recovers, Of: chaos.Cluster, Within: "wait-hold"},
	}}
}

// scalingLifecycle is that of a run in which every step meets the same write, and the teardown another.
func scalingLifecycle() Lifecycle {
	run := timelinetest.Ready()
	write := func(verb string) {
		run.Add(timeline.Event{Write: &timeline.Write{Verb: verb, Kind: "Machine", Role: "worker", Watched: true}})
	}
	for i, step := range recording(scaling()).Steps {
		run.Add(timeline.Event{Step: &timeline.Step{Number: i + 1}})
		write("create")
		if step.Scale != "" {
			run.Act(timeline.Scaling, string(step.Scale))
		}
		run.Add(timeline.Event{Step: &timeline.Step{Number: i + 1, Done: true}})
	}
	run.Delete(func() { write("delete") })
	return Common(scaling(), run.End())
}

func TestEachStepThatChangesTheClusterHasPointsOfItsOwn(t *testing.T) {
	const want = "[create Machine worker after create in step 1 create Machine worker after scale in step 2]"
	l := scalingLifecycle()
	if got := fmt.Sprint(l.Points); got != want {
		t.Errorf("got %s", got)
	}
	if first := l.Singles(1)[0]; first[0].Step != 2 {
		t.Errorf("the search starts with %s", first)
	}
	if only, err := l.only("* after scale *"); err != nil || len(only.Points) != 1 {
		t.Errorf("got %v, %v", only.Points, err)
	}
	if _, err := l.only("create Machine worker after scael in step 2"); !strings.Contains(fmt.Sprint(err), "scale in") {
		t.Errorf("got %v", err)
	}
}

func TestAPlanIsTheScenarioWithItsFaultBeforeTheStep(t *testing.T) {
	l := scalingLifecycle()
	const start = "create Manifest; when Cluster ready inject "
	const scale = "; scale MachineDeployment to 2; "
	for action, want := range map[string]string{
		"stale-after-write": start + "stale-after-write" + scale + "expect recovers of Cluster; expect same-state",
		deleteCluster: start + "hold-write" + scale +
			"confirm hold-write; delete Cluster; hold wait-hold; lift hold-write",
	} {
		s := l.Scenario(Plan{{Action: action, Point: l.Points[1]}})
		var described []string
		for _, step := range s.Steps {
			described = append(described, steps.Describe(step))
		}
		if got := strings.Join(described, "; "); got != want || s.Cluster.Flavor != "topology" {
			t.Errorf("got %s on %+v", got, s.Cluster)
		}
	}
}

func TestAnExplorationGoesOnOnlyAroundTheSameScenario(t *testing.T) {
	dir := t.TempDir()
	state, err := LoadState(dir, Subject{Provider: "mine", Base: scaling()})
	if err != nil || state.save(dir) != nil {
		t.Fatal(err)
	}
	edited := scaling()
	edited.Steps[1].To = "3"
	for want, base := range map[string]*chaos.Scenario{"<nil>": scaling(), "has changed": edited, "around mine": nil} {
		if _, err := LoadState(dir, Subject{Provider: "mine", Base: base}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
