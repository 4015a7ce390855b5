package explore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

// A scriptedRunner fails the scenarios whose descriptions it picks.
type scriptedRunner struct {
	// fails is given a scenario's description, and which run of it this is, from 1.
	fails func(description string, run int) bool
	// known is the description of the one scenario whose failure is a known issue.
	known string
	// misses, if set, picks the injections that nothing triggers.
	misses func(s chaos.Scenario, step chaos.Step) bool
	// dir is where the records go.
	dir string
	// endBudget is called once planLimit different scenarios have run.
	endBudget func()
	planLimit int

	mu   sync.Mutex
	runs map[string]int
	// ran has the scenarios in their order.
	ran []chaos.Scenario
}

func newScriptedRunner(fails func(description string, run int) bool) *scriptedRunner {
	return &scriptedRunner{fails: fails, runs: map[string]int{}}
}

func (r *scriptedRunner) Run(ctx context.Context, s chaos.Scenario) (framework.Result, error) {
	return r.resultOf(ctx, s)
}

func (r *scriptedRunner) RunTogether(ctx context.Context, together ...chaos.Scenario) ([]framework.Result, error) {
	var results []framework.Result
	for _, s := range together {
		result, err := r.resultOf(ctx, s)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (r *scriptedRunner) resultOf(ctx context.Context, s chaos.Scenario) (framework.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.runs) >= r.planLimit {
		r.endBudget()
	}
	if ctx.Err() != nil {
		return framework.Result{Verdict: framework.Inconclusive}, nil
	}
	r.runs[s.Description]++
	r.ran = append(r.ran, s)
	record, allProved := r.recordOf(s)
	result := framework.Result{Verdict: framework.Pass, Folder: fmt.Sprint("run-", len(r.ran))}
	switch {
	case s.Description == r.known:
		result.Verdict = framework.Known
	case r.fails(s.Description, r.runs[s.Description]):
		result.Verdict = framework.Fail
		result.Violations = []framework.Violation{{Invariant: chaos.NoLeak, Kind: "VM", Reason: "ResourceLeft"}}
	case !allProved:
		result.Verdict = framework.Inconclusive
	}
	return result, saveRecord(record, filepath.Join(r.dir, result.Folder))
}

// recordOf returns that of a healthy lifecycle, with a scenario's injections and their proofs.
func (r *scriptedRunner) recordOf(s chaos.Scenario) (record *timeline.Timeline, allProved bool) {
	run := timelinetest.Ready()
	allProved = true
	for i, step := range s.Steps {
		if step.Inject == "" {
			continue
		}
		injected := timeline.Action{Verb: timeline.Injected, Subject: step.Inject, With: step.With, Injection: i + 1}
		run.Add(timeline.Event{Action: &injected})
		if r.misses != nil && r.misses(s, step) {
			allProved = false
			run.Add(timeline.Event{Problem: &timeline.Problem{Message: "nothing triggered it", Unreached: true}})
			continue
		}
		run.Add(timeline.Event{Action: &timeline.Action{Verb: timeline.Proved, Subject: step.Inject, Injection: i + 1}})
	}
	run.Delete(run.AllGone)
	run.Scan()
	return run.End(), allProved
}

// explore searches one fault at a time, or goes on with the search in dir, until the runner has seen planLimit plans.
func explore(t *testing.T, dir string, runner *scriptedRunner, planLimit int) (*State, report.Report) {
	t.Helper()
	return exploreWith(t, &Search{Dir: dir, OneAtATime: true, Parallel: 1}, lifecycle(), runner, planLimit)
}

func exploreWith(
	t *testing.T, search *Search, l Lifecycle, runner *scriptedRunner, planLimit int,
) (*State, report.Report) {
	t.Helper()
	state, err := LoadState(search.Dir, Subject{Provider: "mine"})
	if err != nil {
		t.Fatal(err)
	}
	state.Lifecycle = l
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	runner.dir = search.Dir
	runner.endBudget = cancel
	runner.planLimit = planLimit

	search.Runner = runner
	search.State = state
	search.Seed = 1
	search.Shard = cmp.Or(search.Shard, shard.Shard{Index: 1, Count: 1})
	search.Progress = func(string) {}
	results, err := search.Explore(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return state, report.Report{Results: results}
}

func expectInSummary(t *testing.T, state *State, want string) {
	t.Helper()
	if summary := state.Summary(); !strings.Contains(summary, want) {
		t.Errorf("want %q in:\n%s", want, summary)
	}
}

func TestAFailureIsCutToItsFewestFaultsAndGrouped(t *testing.T) {
	dir := t.TempDir()
	runner := newScriptedRunner(func(description string, _ int) bool {
		return strings.Contains(description, "refuse-write at call 1") &&
			strings.Contains(description, "lose-write-reply at delete VM")
	})
	state, r := explore(t, dir, runner, 200)
	if len(state.Findings) != 1 || r.ExitStatus() != report.ExitFail {
		t.Fatal(state.Summary())
	}
	finding := state.Findings[0]
	if len(finding.Plan) != 2 || len(finding.Duplicates) == 0 {
		t.Fatal(state.Summary())
	}
	text, err := os.ReadFile(filepath.Join(dir, finding.File))
	if err != nil || strings.Count(string(text), "inject:") != 2 {
		t.Errorf("got %v:\n%s", err, text)
	}
}

func TestAKnownIssueIsCountedApartAndNotFoundAgainInACombination(t *testing.T) {
	const fault = "refuse-write at patch VM worker +finalizer"
	runner := newScriptedRunner(func(description string, _ int) bool { return strings.Contains(description, fault) })
	runner.known = fault + "."
	state, r := explore(t, t.TempDir(), runner, 60)
	expectInSummary(t, state, " 1 met a known issue")
	if len(state.Findings) != 0 || r.ExitStatus() != report.ExitPass {
		t.Error(state.Summary())
	}
}

func TestAnExplorationGoesOnAndAFlakeIsUnconfirmed(t *testing.T) {
	const flaky = "refuse-write at patch VM worker +finalizer."
	dir := t.TempDir()
	runner := newScriptedRunner(func(description string, run int) bool { return description == flaky && run == 1 })

	state, r := explore(t, dir, runner, 6)
	expectInSummary(t, state, "unconfirmed (it did not recur)")
	if len(state.Findings) != 0 || r.ExitStatus() != report.ExitInconclusive {
		t.Error(state.Summary())
	}

	state, _ = explore(t, dir, runner, 15)
	expectInSummary(t, state, "4 of 4 points, 4 of them with every fault; 15 of 15 single faults")
	for description, runs := range runner.runs {
		if runs > 1 && description != flaky {
			t.Errorf("%s was run %d times", description, runs)
		}
	}
	if _, err := LoadState(dir, Subject{Provider: "other"}); err == nil {
		t.Error("another provider's exploration was taken up")
	}
}

func TestEverySuspectIsReportedThoughTheBudgetHasEnded(t *testing.T) {
	dir := t.TempDir()
	earlier := &State{FormatVersion: formatVersion, Provider: "mine"}
	for _, plan := range lifecycle().Singles(1)[:3] {
		earlier.Trials = append(earlier.Trials, Trial{Plan: plan, Outcome: Suspect, Violation: "a leak"})
	}
	if err := earlier.save(dir); err != nil {
		t.Fatal(err)
	}
	_, r := explore(t, dir, newScriptedRunner(nil), 0)
	if got := r.Count(framework.Inconclusive); got != 3 {
		t.Errorf("got %d inconclusive results, want one for each of 3 suspects", got)
	}
}
