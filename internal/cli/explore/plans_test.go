package explore

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func lifecycle() Lifecycle {
	return Lifecycle{
		Counts: map[string]int{"Machine": 2},
		Points: []Point{
			{Order: 0, Write: "patch VM worker +finalizer", By: "mine", Killable: true},
			{Order: 1, Method: "CloneVM_Task", Nth: 1},
			{Order: 2, Write: "patch Machine worker spec.providerID", By: "core", Killable: true},
			{Order: 3, Write: "delete VM worker", By: "mine", Teardown: true},
		},
	}
}

func TestPlansFollowTheSeed(t *testing.T) {
	l := lifecycle()
	if singles := l.Singles(1); len(singles) != 15 {
		t.Errorf("got %d single faults, want 15", len(singles))
	}
	combinations := l.Combinations(1, 100)
	if len(combinations) != 100 {
		t.Errorf("got %d combinations, want 100", len(combinations))
	}
	if !reflect.DeepEqual(combinations, l.Combinations(1, 100)) {
		t.Error("one seed gave different combinations")
	}
	if reflect.DeepEqual(combinations, l.Combinations(2, 100)) {
		t.Error("two seeds gave the same combinations")
	}
}

func TestEveryPlanIsAValidScenarioThatSurvivesItsFile(t *testing.T) {
	l := lifecycle()
	var written []chaos.Scenario
	for _, plan := range append(l.Singles(1), l.Combinations(1, 100)...) {
		scenario := l.Scenario(plan)
		text, err := scenarios.Format(scenario)
		if err != nil {
			t.Fatalf("%s: %v", plan, err)
		}
		read, err := scenarios.Parse("found.yaml", text, nil)
		if err != nil || !reflect.DeepEqual(read[0], scenario) {
			t.Fatalf("%s: %v:\n%s", plan, err, text)
		}
		written = append(written, scenario)
	}

	provider, err := framework.LoadProvider(vspheresim.Provider)
	if err != nil {
		t.Fatal(err)
	}
	options := framework.Options{Providers: []*framework.Provider{provider}}
	if _, err := framework.Cases(options, written...); err != nil {
		t.Error(err)
	}
}

// recordOfPatches has one patch of a VM for each list of changes.
func recordOfPatches(patches ...string) *timeline.Timeline {
	run := timelinetest.Ready()
	for _, changes := range patches {
		write := timeline.Write{Verb: "patch", Kind: "VM", Role: "worker", Changes: strings.Fields(changes)}
		run.Add(timeline.Event{Write: &write})
	}
	run.Delete(run.AllGone)
	return run.End()
}

func TestOnlyWritesThatReplayBecomePoints(t *testing.T) {
	common := Common(nil,
		recordOfPatches("+finalizer owner", "owner", "+finalizer", "spec.luck"),
		recordOfPatches("+finalizer owner", "owner"),
	)
	if got := fmt.Sprint(common.Points); got != "[patch VM worker +finalizer]" {
		t.Errorf("got the points %s", got)
	}
	if got := common.Counts["Machine"]; got != 2 {
		t.Errorf("got %d Machines, want 2", got)
	}
}

func TestAFaultThatAKnownIssueNamesIsInNoCombination(t *testing.T) {
	const fault = "refuse-write at patch VM worker +finalizer"
	names := []string{"explore/refuse-write-patch-vm-worker-add-finalizer"}
	hasFault := func(p Plan) bool { return strings.Contains(p.String(), fault) }
	if !slices.ContainsFunc(lifecycle().Combinations(1, 200), hasFault) {
		t.Fatal("the fault is in no combination even with no known issue")
	}
	for _, after := range [][]string{nil, {"refuse-write *"}} {
		all := policy.Policy{KnownIssues: []policy.KnownIssue{{Scenarios: names, After: after}}}
		listing := lifecycle()
		listing.Listed = listedPlans(all.For(recording(nil).Name, nil))
		if slices.ContainsFunc(listing.Combinations(1, 200), hasFault) {
			t.Errorf("with after: %q, it is in a combination", after)
		}
	}
}
