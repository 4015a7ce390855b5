package explore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func lifecycle() Lifecycle {
	return Lifecycle{Counts: map[string]int{"Machine": 2}, Points: []Point{
		{Write: "patch VM worker +finalizer", By: "mine", Killable: true}, {Method: "CloneVM_Task", Nth: 1, Order: 1},
		{Write: "patch Machine worker spec.providerID", By: "core", Killable: true, Order: 2}, {Write: "delete VM worker", By: "mine", Teardown: true, Order: 3}}}
}

func TestEveryPlanIsAValidScenarioThatSurvivesItsFile(t *testing.T) {
	provider, err := framework.LoadProvider(vspheresim.Provider)
	l := lifecycle()
	plans := append(l.Singles(1), l.Combinations(1, 100)...)
	if err != nil || len(l.Singles(1)) != 15 || len(plans) != 115 || !reflect.DeepEqual(plans[15:], l.Combinations(1, 100)) || reflect.DeepEqual(plans[15:], l.Combinations(2, 100)) {
		t.Fatalf("got %d plans, or they do not follow the seed: %v", len(plans), err)
	}
	var written []chaos.Scenario
	for _, p := range plans {
		s := l.Scenario(p)
		text, formatErr := scenarios.Format(s)
		read, err := scenarios.Parse("found.yaml", text, nil)
		if written = append(written, s); formatErr != nil || err != nil || !reflect.DeepEqual(read[0], s) {
			t.Fatalf("%s: %v, %v:\n%s", p, formatErr, err, text)
		}
	}
	if _, err := framework.Cases(framework.Options{Providers: []*framework.Provider{provider}}, written...); err != nil {
		t.Error(err)
	}
}

func TestOnlyWritesThatReplayBecomePoints(t *testing.T) {
	record := func(changes ...string) *timeline.Timeline {
		s := timelinetest.Ready()
		for _, change := range changes {
			s.Add(timeline.Event{Write: &timeline.Write{Verb: "patch", Kind: "VM", Role: "worker", Changes: strings.Fields(change)}})
		}
		s.Delete(s.AllGone)
		return s.End()
	}
	common := Common(record("+finalizer owner", "owner", "+finalizer", "spec.luck"), record("+finalizer owner", "owner"))
	if got := fmt.Sprint(common.Points, common.Counts["Machine"]); got != "[patch VM worker +finalizer] 2" {
		t.Errorf("got %s", got)
	}
}

// scripted fails the scenarios whose descriptions it picks.
type scripted struct {
	mu    sync.Mutex
	runs  map[string]int
	fails func(description string, run int) bool
	// known is the description of the one scenario whose failure is a known issue.
	known string
	// stop ends the budget after some number of runs.
	stop func(runs int)
}

func (r *scripted) Run(ctx context.Context, s chaos.Scenario) (framework.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop(len(r.runs)); ctx.Err() != nil {
		return framework.Result{Verdict: framework.Inconclusive}, nil
	}
	if r.runs[s.Description]++; s.Description == r.known {
		return framework.Result{Verdict: framework.Known, Reason: "upstream-bug"}, nil
	}
	if r.fails(s.Description, r.runs[s.Description]) {
		return framework.Result{Verdict: framework.Fail, Violations: []framework.Violation{{Invariant: chaos.NoLeak, Kind: "VM", Reason: "ResourceLeft"}}}, nil
	}
	return framework.Result{Verdict: framework.Pass}, nil
}

func (r *scripted) RunTogether(ctx context.Context, scenarios ...chaos.Scenario) (results []framework.Result, _ error) {
	for _, s := range scenarios {
		result, _ := r.Run(ctx, s)
		results = append(results, result)
	}
	return results, nil
}

func explore(t *testing.T, dir string, runner *scripted, limit int) (*State, report.Report) {
	state, err := LoadState(dir, "mine", "")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	runner.stop = func(runs int) {
		if runs >= limit {
			cancel()
		}
	}
	state.Lifecycle = lifecycle()
	results, err := (&Search{Runner: runner, State: state, Dir: dir, Seed: 1, Parallel: 1, Progress: func(string) {}}).Explore(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return state, report.Report{Results: results}
}

func TestAFailureIsCutToItsFewestFaultsAndGrouped(t *testing.T) {
	dir, runner := t.TempDir(), &scripted{runs: map[string]int{}, fails: func(description string, _ int) bool {
		return strings.Contains(description, "refuse-write at call 1") && strings.Contains(description, "lose-write-reply at delete VM")
	}}
	state, r := explore(t, dir, runner, 200)
	if len(state.Findings) != 1 || len(state.Findings[0].Plan) != 2 || len(state.Findings[0].Duplicates) == 0 || r.ExitStatus() != report.ExitFail {
		t.Fatal(state.Summary())
	}
	if text, err := os.ReadFile(filepath.Join(dir, state.Findings[0].File)); err != nil || strings.Count(string(text), "inject:") != 2 {
		t.Errorf("got %v:\n%s", err, text)
	}
}

func TestAKnownIssueIsCountedApartAndNotFoundAgainInACombination(t *testing.T) {
	const fault = "refuse-write at patch VM worker +finalizer"
	runner := &scripted{runs: map[string]int{}, known: fault + ".", fails: func(description string, _ int) bool { return strings.Contains(description, fault) }}
	state, r := explore(t, t.TempDir(), runner, 60)
	if summary := state.Summary(); !strings.Contains(summary, " 1 met a known issue") || len(state.Findings) != 0 || r.ExitStatus() != 0 {
		t.Error(summary)
	}
}

func save(t *testing.T, record *timeline.Timeline, dir string) {
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	err := lines.Encode(record.Header)
	for _, e := range record.Events {
		err = errors.Join(err, lines.Encode(e))
	}
	if err = errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, timeline.File), text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestAPlanThatIsCutShortIsASuspectUnlessItsViolationIsListed(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for kind, suspects := range map[string]int{"Cluster": 0, "Machine": 1} {
		run := timelinetest.Ready()
		run.Policy.KnownIssues = []policy.KnownIssue{{Violation: policy.Pattern{Invariant: chaos.SameState, Kind: kind, Reason: "StateDiffers"}}}
		run.Expect(timeline.Window{Invariant: chaos.SameState, Counts: map[string]int{"Machine": 5}}, true, func() {})
		run.Add(timeline.Event{Problem: &timeline.Problem{Message: "interrupted", Fatal: true}})
		s := &Search{State: &State{}, Dir: t.TempDir(), Progress: func(string) {}}
		save(t, run.End(), filepath.Join(s.Dir, "run"))
		result := framework.Result{Verdict: framework.Inconclusive, Folder: "run", Violations: []framework.Violation{{}}}
		if err := s.judge(ended, lifecycle().Singles(0)[0], result); err != nil || len(s.Trials) != suspects {
			t.Errorf("with an issue listed for a %s: got %v and %+v", kind, err, s.Trials)
		}
	}
}

func TestAnExplorationGoesOnAndAFlakeIsUnconfirmed(t *testing.T) {
	const flaky = "refuse-write at patch VM worker +finalizer."
	dir, runner := t.TempDir(), &scripted{runs: map[string]int{}, fails: func(description string, run int) bool { return description == flaky && run == 1 }}
	state, r := explore(t, dir, runner, 6)
	if !strings.Contains(state.Summary(), "unconfirmed (it did not recur)") || len(state.Findings) != 0 || r.ExitStatus() != report.ExitInconclusive {
		t.Error(state.Summary())
	}
	if state, _ = explore(t, dir, runner, 15); !strings.Contains(state.Summary(), "4 of 4 points, 4 of them with every fault; 15 of 15 single faults") {
		t.Error(state.Summary())
	}
	for description, runs := range runner.runs {
		if runs > 1 && description != flaky {
			t.Errorf("%s was run %d times", description, runs)
		}
	}
	if _, err := LoadState(dir, "other", ""); err == nil {
		t.Error("another provider's exploration was taken up")
	}
}

func TestOnlyAPlanThatAHealthyLifeNeverMetIsUnreached(t *testing.T) {
	for name, test := range map[string]struct {
		verdict framework.Verdict
		problem timeline.Problem
		saved   int
	}{
		"never met": {framework.Inconclusive, timeline.Problem{Message: "any words", Unreached: true}, 1},
		"astray":    {framework.Inconclusive, timeline.Problem{Message: "the fault did not take effect: no controller made the write"}, 0},
		"skipped":   {framework.Skipped, timeline.Problem{}, 0},
	} {
		run := timelinetest.Ready()
		run.Add(timeline.Event{Problem: &test.problem})
		run.Delete(run.AllGone)
		s := &Search{State: &State{}, Dir: t.TempDir(), Progress: func(string) {}}
		save(t, run.End(), filepath.Join(s.Dir, "run"))
		result := framework.Result{Verdict: test.verdict, Reason: test.problem.Message, Folder: "run"}
		if err := s.judge(t.Context(), lifecycle().Singles(0)[0], result); err != nil || len(s.Trials) != test.saved {
			t.Errorf("%s: got %v and %+v", name, err, s.Trials)
		}
	}
}
