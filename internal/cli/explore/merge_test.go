package explore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
	"github.com/capsize-e2e/capsize/internal/report"
)

// exploreShards returns a folder with the explorations of some shards of three. Each refused creation fails.
func exploreShards(t *testing.T, indexes ...int) string {
	t.Helper()
	dir := t.TempDir()
	for _, index := range indexes {
		runner := newScriptedRunner(func(description string, _ int) bool {
			return strings.Contains(description, "refuse-write at create")
		})
		search := &Search{Dir: filepath.Join(dir, fmt.Sprint(index)), Shard: shard.Shard{Index: index, Count: 3}}
		state, _ := exploreInPacks(t, search, runner)
		if tried := state.SingleFaults.Tried; tried < singlesOfLong/5 || tried > singlesOfLong/2 {
			t.Errorf("the shard %d tried %d faults", index, tried)
		}
	}
	return dir
}

// merge amends a report that has one result.
func merge(t *testing.T, verdict framework.Verdict, out string, dirs ...string) report.Report {
	t.Helper()
	merged, err := Merge(out, dirs...)
	if err != nil {
		t.Fatal(err)
	}
	r := report.Report{Results: []framework.Result{{Verdict: verdict}}}
	merged.Amend(&r)
	if _, err := merged.Write(); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestShardsMergeIntoOneExploration(t *testing.T) {
	dir := exploreShards(t, 1, 2, 3)
	out := filepath.Join(dir, "merged")
	merge(t, framework.Fail, out, dir)
	r := merge(t, framework.Fail, out, dir, filepath.Join(dir, "2"))
	want := report.Exploration{Subject: "mine", Tried: singlesOfLong, Of: singlesOfLong}
	if r.Error != "" || len(r.Explorations) != 1 || r.Explorations[0] != want {
		t.Errorf("got %+v", r)
	}

	state, err := LoadBaseline(out, "mine")
	if err != nil {
		t.Fatal(err)
	}
	expectInSummary(t, state, "12 confirmed to fail")
	expectInSummary(t, state, "with 11 duplicates")
	if _, err := os.Stat(filepath.Join(out, state.Findings[0].File)); err != nil || len(state.Findings) != 1 {
		t.Errorf("%v:\n%s", err, state.Summary())
	}
	if _, err := LoadState(out, Subject{Provider: "mine"}); !strings.Contains(fmt.Sprint(err), "merged") {
		t.Errorf("going on with a merged exploration gave %v", err)
	}
}

func TestAMergeThatLacksAShardIsNoPass(t *testing.T) {
	unsharded := t.TempDir()
	exploreWith(t, &Search{Dir: unsharded, Parallel: 1}, longLifecycle(), newScriptedRunner(neverFails), 1)
	r := merge(t, framework.Fail, t.TempDir(), exploreShards(t, 1, 3), unsharded)
	const want = "lacks the shard 2/3; it has 1/1, 1/3, 3/3"
	if !strings.Contains(r.Error, want) || r.Explorations[0].Tried == singlesOfLong {
		t.Errorf("got %+v", r)
	}
}

func TestAFindingWhoseRunsAreLostIsNoPass(t *testing.T) {
	if r := merge(t, framework.Pass, t.TempDir(), exploreShards(t, 1, 2, 3)); r.ExitStatus() == report.ExitPass {
		t.Errorf("got %+v", r)
	}
}

func TestAFindingsFileMustBeInItsOwnFolder(t *testing.T) {
	dir := t.TempDir()
	state := &State{FormatVersion: formatVersion, Findings: []Finding{{File: "../secret"}}}
	if err := state.save(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := Merge(t.TempDir(), dir); !strings.Contains(fmt.Sprint(err), "outside") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWhatTheExplorationSetAsideIsSkipped(t *testing.T) {
	leak := framework.Violation{Invariant: chaos.NoLeak, Kind: "VM", Reason: "ResourceLeft"}
	failed := framework.Result{Verdict: framework.Fail, Violations: []framework.Violation{leak}}
	inconclusive := framework.Result{Verdict: framework.Inconclusive}
	for _, test := range []struct {
		trial  Trial
		result framework.Result
		want   framework.Verdict
	}{
		{Trial{Outcome: Split, Violation: nameOf(leak)}, failed, framework.Skipped},
		{Trial{Outcome: Split}, inconclusive, framework.Skipped},
		{Trial{Outcome: Unreached}, inconclusive, framework.Skipped},
		{Trial{Outcome: Split, Plan: packsOfLong()[0]}, inconclusive, framework.Inconclusive},
		{Trial{Outcome: Split}, failed, framework.Fail},
		{Trial{Outcome: Unreached}, failed, framework.Fail},
		{Trial{Outcome: Suspect, Violation: nameOf(leak)}, failed, framework.Fail},
	} {
		if got := (&State{}).reconsider(test.trial, test.result).Verdict; got != test.want {
			t.Errorf("a %s in a trial that is %s became %s", test.result.Verdict, test.trial.Outcome, got)
		}
	}
}
