package explore

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

// longLifecycle has two managers create twelve objects in turn, and delete them. It has 132 single faults.
func longLifecycle() Lifecycle {
	l := Lifecycle{Counts: map[string]int{"Machine": 2}}
	for _, verb := range []string{"create", "delete"} {
		for i := range 12 {
			l.Points = append(l.Points, Point{
				Write:    fmt.Sprintf("%s Kind%c worker", verb, 'A'+i),
				By:       []string{"core", "mine"}[i%2],
				Killable: true,
				Watched:  true,
				Teardown: verb == "delete",
				Order:    len(l.Points),
			})
		}
	}
	return l
}

const (
	singlesOfLong = 132
	oneFault      = "refuse-write at create KindA worker"
)

func neverFails(string, int) bool { return false }

// exploreInPacks tries every single fault of the long lifecycle.
func exploreInPacks(t *testing.T, search *Search, runner *scriptedRunner) (*State, report.Report) {
	t.Helper()
	if search.Dir == "" {
		search.Dir = t.TempDir()
	}
	search.SinglesOnly = true
	search.Parallel = 3
	return exploreWith(t, search, longLifecycle(), runner, math.MaxInt)
}

func packsOfLong() []Plan {
	var packs []Plan
	search := &Search{State: &State{Lifecycle: longLifecycle()}}
	for _, t := range search.packedTasks(longLifecycle().Singles(1)) {
		if t.isPack {
			packs = append(packs, t.plan)
		}
	}
	return packs
}

func TestFaultsThatCouldMaskEachOtherShareNoPack(t *testing.T) {
	sortOf := func(f Fault) string { return fmt.Sprint(f.kills(), f.disturbsManager()) }
	for _, pack := range packsOfLong() {
		for i, a := range pack {
			for _, b := range pack[i+1:] {
				sameObject := a.Order%12 == b.Order%12
				near := a.By == b.By && a.Teardown == b.Teardown && b.Order-a.Order < 2*minDistance
				if sameObject || near || sortOf(a) != sortOf(b) || a.deletesCluster() || b.deletesCluster() {
					t.Errorf("one pack has %s", Plan{a, b})
				}
			}
		}
	}
}

func TestEveryPackIsAValidScenario(t *testing.T) {
	provider, err := framework.LoadProvider(vspheresim.Provider)
	if err != nil {
		t.Fatal(err)
	}
	var all []chaos.Scenario
	for _, pack := range packsOfLong() {
		text, err := scenarios.Format(longLifecycle().packScenario(pack))
		if err != nil {
			t.Fatal(err)
		}
		read, err := scenarios.Parse("pack.yaml", text, nil)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, read...)
	}
	if _, err := framework.Cases(framework.Options{Providers: []*framework.Provider{provider}}, all...); err != nil {
		t.Error(err)
	}
}

func TestPacksTryEverySingleFaultOnceInFewLifecycles(t *testing.T) {
	runner := newScriptedRunner(neverFails)
	state, r := exploreInPacks(t, &Search{}, runner)
	if state.SingleFaults != (Coverage{Tried: singlesOfLong, Of: singlesOfLong}) || r.ExitStatus() != report.ExitPass {
		t.Error(state.Summary())
	}
	injections := 0
	for _, s := range runner.ran {
		injections += strings.Count(s.Description, " at ")
	}
	if injections != singlesOfLong || len(runner.ran) > singlesOfLong/3 {
		t.Errorf("%d faults were injected in %d lifecycles", injections, len(runner.ran))
	}
}

func TestPacksFindWhatOneAtATimeFinds(t *testing.T) {
	singles := longLifecycle().Singles(7)
	for _, guilty := range []Plan{singles[0], singles[50], singles[100], singles[singlesOfLong-1]} {
		fails := func(description string, _ int) bool { return strings.Contains(description, guilty.String()) }
		state, r := exploreInPacks(t, &Search{}, newScriptedRunner(fails))
		if len(state.Findings) != 1 || !state.Findings[0].Plan.equals(guilty) {
			t.Errorf("want %s:\n%s", guilty, state.Summary())
		}
		expectInSummary(t, state, "132 of 132 single faults")
		expectInSummary(t, state, "1 confirmed to fail, 0 unconfirmed")
		if r.Count(framework.Fail) != 1 || r.Count(framework.Inconclusive) != 0 {
			t.Errorf("for %s: %s", guilty, r.Summary(report.Style{}))
		}
	}
}

func TestAFaultThatAPackMissesIsTriedAloneOrNotCounted(t *testing.T) {
	isTheOne := func(step chaos.Step) bool {
		return step.Inject == "refuse-write" && step.With[faults.WriteParam] == "create KindA worker"
	}
	for alsoAlone, tried := range map[bool]int{false: singlesOfLong, true: singlesOfLong - 1} {
		runner := newScriptedRunner(neverFails)
		runner.misses = func(_ chaos.Scenario, step chaos.Step) bool {
			return isTheOne(step) && (step.Optional || alsoAlone)
		}
		state, r := exploreInPacks(t, &Search{}, runner)
		if state.SingleFaults.Tried != tried || runner.runs[oneFault+"."] != 1 || r.ExitStatus() != report.ExitPass {
			t.Errorf("want %d tried:\n%s", tried, state.Summary())
		}
	}
}

func TestAFailureThatNeedsTwoFaultsOfAPackIsCutToThem(t *testing.T) {
	pack := packsOfLong()[0]
	pair := Plan{pack[0], pack[len(pack)-1]}
	runner := newScriptedRunner(func(description string, _ int) bool {
		return strings.Contains(description, pair[:1].String()) && strings.Contains(description, pair[1:].String())
	})
	state, _ := exploreInPacks(t, &Search{}, runner)
	if len(state.Findings) != 1 || !state.Findings[0].Plan.equals(pair) {
		t.Errorf("want %s:\n%s", pair, state.Summary())
	}
}

func TestAPackThatFailsOnceIsNotForgottenThoughItsFaultsHold(t *testing.T) {
	pack := packsOfLong()[0].String() + "."
	runner := newScriptedRunner(func(description string, run int) bool { return description == pack && run == 1 })
	state, r := exploreInPacks(t, &Search{}, runner)
	expectInSummary(t, state, "unconfirmed (it did not recur)")
	if r.ExitStatus() != report.ExitInconclusive || state.SingleFaults.Tried != singlesOfLong {
		t.Error(state.Summary())
	}
}

func TestAFailedPackIsTracedWhenTheExplorationGoesOn(t *testing.T) {
	guilty := packsOfLong()[0][:1]
	runner := newScriptedRunner(func(description string, _ int) bool {
		return strings.Contains(description, guilty.String())
	})
	dir := t.TempDir()
	state, r := exploreWith(t, &Search{Dir: dir, Parallel: 1}, longLifecycle(), runner, 1)
	if r.ExitStatus() != report.ExitInconclusive || state.SingleFaults.Tried != 0 {
		t.Fatal(state.Summary())
	}
	state, _ = exploreInPacks(t, &Search{Dir: dir}, runner)
	expectInSummary(t, state, "1 confirmed to fail, 0 unconfirmed")
}

func TestOneAtATimeTriesAgainWhatHeldInAPack(t *testing.T) {
	dir := t.TempDir()
	runner := newScriptedRunner(neverFails)
	exploreInPacks(t, &Search{Dir: dir}, runner)
	state, _ := exploreInPacks(t, &Search{Dir: dir, OneAtATime: true}, runner)
	if runner.runs[oneFault+"."] != 1 || strings.Contains(state.Summary(), "in packs") {
		t.Error(state.Summary())
	}
}

func TestAFaultThatIsKnownToFailRunsAlone(t *testing.T) {
	listing := longLifecycle()
	listing.Listed = []string{"explore/refuse-write-create-kinda-worker"}
	failed := Trial{Plan: Plan{{Action: "refuse-write", Point: listing.Points[0]}}, Outcome: Confirmed}
	for name, search := range map[string]*Search{
		"by a known issue": {State: &State{Lifecycle: listing}},
		"by the baseline":  {State: &State{Lifecycle: longLifecycle()}, Baseline: &State{Trials: []Trial{failed}}},
	} {
		tasks := search.packedTasks(listing.Singles(1))
		if !slices.ContainsFunc(tasks, func(t task) bool { return t.plan.String() == oneFault }) {
			t.Errorf("%s: it is in a pack", name)
		}
	}
}

func TestPointsThatTheBaselineLacksComeFirst(t *testing.T) {
	baseline := &State{Lifecycle: longLifecycle()}
	baseline.Lifecycle.Points = slices.Delete(baseline.Lifecycle.Points, 20, 21)
	runner := newScriptedRunner(neverFails)
	state, _ := exploreInPacks(t, &Search{Baseline: baseline}, runner)
	for _, s := range runner.ran[:5] {
		if strings.Count(s.Description, " at ") != 1 || !strings.Contains(s.Description, "delete KindI worker") {
			t.Errorf("among the first is %s", s.Description)
		}
	}
	expectInSummary(t, state, "132 of 132 single faults")
}

func TestAKnownIssueOfOneFaultDoesNotExcuseThePacksOtherViolation(t *testing.T) {
	pair := packsOfLong()[0][:2]
	runner := newScriptedRunner(func(description string, _ int) bool {
		return strings.Contains(description, pair[:1].String()) && strings.Contains(description, pair[1:].String())
	})
	runner.known = pair[:1].String() + "."
	state, _ := exploreInPacks(t, &Search{}, runner)
	if len(state.Findings) != 1 || !state.Findings[0].Plan.equals(pair) {
		t.Errorf("want %s:\n%s", pair, state.Summary())
	}
}

func TestAFailedPackIsNotMadeAgainWhenTheExplorationGoesOn(t *testing.T) {
	pack := packsOfLong()[0]
	search := &Search{State: &State{Lifecycle: longLifecycle()}}
	search.Trials = []Trial{{Plan: pack, Outcome: Suspect, Packed: true}}
	if tasks := search.packedTasks(pack.eachAlone()); len(tasks) != len(pack) {
		t.Errorf("got %+v", tasks)
	}
}

func TestALaterFaultOfAPackBuysAnEarlierOneNoTime(t *testing.T) {
	run := timelinetest.Ready()
	early := run.Now
	run.Now += timelinetest.Bound
	late := run.Now
	run.Delete(run.AllGone)
	record := run.End()
	if recoveredInTime(record, early) || !recoveredInTime(record, late) {
		t.Error("each fault's bound must run from its own proof")
	}
}

func TestASingleKillSharesNoBatchWithPacks(t *testing.T) {
	listing := longLifecycle()
	listing.Listed = []string{"explore/kill-after-write-create-kinda", "explore/kill-after-write-create-kindb"}
	search := &Search{State: &State{Lifecycle: listing}, Parallel: 100}
	var sizes []int
	for queue := search.packedTasks(listing.Singles(1)); len(queue) > 0; {
		var batch []task
		batch, queue = search.takeBatch(queue, 0)
		isSingleKill := func(t task) bool { return t.plan.kills() && !t.isPack }
		if slices.ContainsFunc(batch, isSingleKill) {
			sizes = append(sizes, len(batch))
		}
	}
	if !slices.Equal(sizes, []int{2}) {
		t.Errorf("want the two listed kills in one batch, by themselves, got batches of %v", sizes)
	}
}
