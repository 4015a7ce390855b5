package explore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/report"
)

func TestAFinishedSearchPassesWhenItIsRunAgain(t *testing.T) {
	dir := t.TempDir()
	exploreInPacks(t, &Search{Dir: dir}, newScriptedRunner(neverFails))
	state, r := exploreInPacks(t, &Search{Dir: dir}, newScriptedRunner(neverFails))
	r.Explorations = []report.Exploration{state.forReport()}
	if len(r.Results) != 0 || r.ExitStatus() != report.ExitPass {
		t.Errorf("got the status %d, and %d results", r.ExitStatus(), len(r.Results))
	}
}

func TestALeakOfNoOnePlanStillCountsWhenTheSearchGoesOn(t *testing.T) {
	first := &Search{}
	exploreInPacks(t, first, newScriptedRunner(neverFails))
	err := first.saveSuiteFailures([]framework.Result{
		{Scenario: "suite/crashes", Verdict: framework.Pass},
		{Scenario: "suite/leftovers", Verdict: framework.Fail, Reason: "a ConfigMap is left"},
	})
	if err != nil {
		t.Fatal(err)
	}

	state, r := exploreInPacks(t, &Search{Dir: first.Dir}, newScriptedRunner(neverFails))
	expectInSummary(t, state, "suite/leftovers failed: a ConfigMap is left")
	if len(r.Results) != 1 || r.ExitStatus() != report.ExitFail {
		t.Errorf("got %+v", r.Results)
	}
	if merged := merge(t, framework.Pass, t.TempDir(), first.Dir); merged.ExitStatus() == report.ExitPass {
		t.Error("a merge passes once the failure's own folder is gone")
	}
}

func TestTheTrialsOfOneReleaseCountForNoOther(t *testing.T) {
	provider, err := framework.LoadProvider("capd-inmemory")
	if err != nil {
		t.Fatal(err)
	}
	load := func(dir, release string) (*State, error) {
		options := framework.Options{Providers: []*framework.Provider{provider}, CAPIVersion: release}
		subject, err := Check(options, nil, "")
		if err != nil {
			t.Fatal(err)
		}
		return LoadState(dir, subject)
	}
	pinned, older := t.TempDir(), t.TempDir()
	for dir, release := range map[string]string{pinned: "", older: "1.11.5"} {
		state, err := load(dir, release)
		if err != nil {
			t.Fatal(err)
		}
		if err := state.save(dir); err != nil {
			t.Fatal(err)
		}
	}

	if _, err := load(pinned, assets.ClusterAPIVersion); err != nil {
		t.Error(err)
	}
	if _, err := load(older, "v1.11.5"); err != nil {
		t.Error(err)
	}
	if _, err := load(older, ""); !strings.Contains(fmt.Sprint(err), "on Cluster API v1.11.5") {
		t.Errorf("going on with another release gave %v", err)
	}
	if merged := merge(t, framework.Pass, t.TempDir(), pinned, older); len(merged.Explorations) != 2 {
		t.Errorf("got %+v", merged.Explorations)
	}
}

func TestOnlyASearchThatIsCutShortSaysUnfinished(t *testing.T) {
	search := &Search{Dir: t.TempDir(), Only: "create KindA *", OneAtATime: true, SinglesOnly: true, Parallel: 1}
	state, _ := exploreWith(t, search, longLifecycle(), newScriptedRunner(neverFails), 2)
	expectInSummary(t, state, "Unfinished: 4 of the single faults")

	state, _ = exploreWith(t, search, longLifecycle(), newScriptedRunner(neverFails), 100)
	if summary := state.Summary(); strings.Contains(summary, "Unfinished") {
		t.Error(summary)
	}
}

func failsAtOneFault(description string, _ int) bool { return strings.Contains(description, oneFault) }

func TestADeletedFindingIsWrittenAgain(t *testing.T) {
	dir := t.TempDir()
	exploreInPacks(t, &Search{Dir: dir}, newScriptedRunner(failsAtOneFault))
	if err := os.RemoveAll(filepath.Join(dir, foundDir)); err != nil {
		t.Fatal(err)
	}
	state, _ := exploreInPacks(t, &Search{Dir: dir}, newScriptedRunner(failsAtOneFault))
	if _, err := os.Stat(filepath.Join(dir, state.Findings[0].File)); err != nil {
		t.Error(err)
	}
}

func TestAnEditThatWouldChangeTheVerdictIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*State){
		"is not an outcome":     func(s *State) { s.Trials[0].Outcome = "failed" },
		"there are no findings": func(s *State) { s.Findings = nil },
		"is outside":            func(s *State) { s.Findings[0].File = "../elsewhere.yaml" },
		"shards: ":              func(s *State) { s.Shards = []string{"x"} },
	} {
		dir := t.TempDir()
		state, _ := exploreInPacks(t, &Search{Dir: dir}, newScriptedRunner(failsAtOneFault))
		edit(state)
		if err := state.save(dir); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadState(dir, Subject{Provider: "mine"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnInconclusiveLastSearchIsNoPassWhenTheSearchGoesOn(t *testing.T) {
	first := &Search{}
	exploreInPacks(t, first, newScriptedRunner(neverFails))
	blind := framework.Result{Scenario: "suite/leftovers", Verdict: framework.Inconclusive, Reason: "no inventory"}
	if err := first.saveSuiteFailures([]framework.Result{blind}); err != nil {
		t.Fatal(err)
	}

	state, r := exploreInPacks(t, &Search{Dir: first.Dir}, newScriptedRunner(neverFails))
	expectInSummary(t, state, "suite/leftovers was inconclusive: no inventory")
	if r.ExitStatus() != report.ExitInconclusive {
		t.Errorf("got %+v", r.Results)
	}
}

func TestGoingOnWithNoTimeForAPlanIsNoProgress(t *testing.T) {
	dir := t.TempDir()
	for _, run := range []struct {
		plans int
		want  bool
	}{{0, true}, {2, false}, {0, true}, {100, false}, {0, false}} {
		search := &Search{Dir: dir, Only: "create KindA *", OneAtATime: true, SinglesOnly: true, Parallel: 1}
		exploreWith(t, search, longLifecycle(), newScriptedRunner(neverFails), run.plans)
		if got := search.madeNoProgress(); got != run.want {
			t.Errorf("with time for %d plans and %d left, got %t", run.plans, search.Pending, got)
		}
	}
}

func TestAnExplorationNamesThePinnedReleaseToo(t *testing.T) {
	dir := t.TempDir()
	exploreInPacks(t, &Search{Dir: dir}, newScriptedRunner(neverFails))
	text, err := os.ReadFile(filepath.Join(dir, stateFile))
	if want := `"capiVersion": "` + assets.ClusterAPIVersion; !strings.Contains(string(text), want) {
		t.Errorf("want %s in the file: %v", want, err)
	}
}

func TestAGlobThatMatchesNoRecordedPointIsRefused(t *testing.T) {
	recorded := &State{Lifecycle: longLifecycle()}
	if err := recorded.CheckOnly("craete KindA *"); !strings.Contains(fmt.Sprint(err), "matches none") {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(recorded.CheckOnly("create KindA *"), (&State{}).CheckOnly("anything")); err != nil {
		t.Error(err)
	}
}
