package explore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

// trialsAfter judges a plan whose run left this record and this result, and returns the trials that were saved.
func trialsAfter(ctx context.Context, t *testing.T, record *timeline.Timeline, result framework.Result) []Trial {
	t.Helper()
	search := &Search{State: &State{}, Dir: t.TempDir(), Progress: func(string) {}}
	result.Folder = "run"
	if err := saveRecord(record, filepath.Join(search.Dir, result.Folder)); err != nil {
		t.Fatal(err)
	}
	if err := search.judge(ctx, lifecycle().Singles(0)[0], result); err != nil {
		t.Fatal(err)
	}
	return search.Trials
}

func saveRecord(record *timeline.Timeline, dir string) error {
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	if err := lines.Encode(record.Header); err != nil {
		return err
	}
	for _, event := range record.Events {
		if err := lines.Encode(event); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, timeline.File), text.Bytes(), 0o600)
}

func TestAPlanThatIsCutShortIsASuspectUnlessItsViolationIsListed(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for listedKind, suspects := range map[string]int{"Cluster": 0, "Machine": 1} {
		run := timelinetest.Ready()
		listed := policy.Pattern{Invariant: chaos.SameState, Kind: listedKind, Reason: "StateDiffers"}
		run.Policy.KnownIssues = []policy.KnownIssue{{Violation: listed}}
		run.Expect(timeline.Window{Invariant: chaos.SameState, Counts: map[string]int{"Machine": 5}}, true, func() {})
		run.Add(timeline.Event{Problem: &timeline.Problem{Message: "interrupted", Fatal: true}})

		result := framework.Result{Verdict: framework.Inconclusive, Violations: []framework.Violation{{}}}
		if trials := trialsAfter(ended, t, run.End(), result); len(trials) != suspects {
			t.Errorf("with an issue listed for a %s: got %+v", listedKind, trials)
		}
	}
}

func TestOnlyAPlanThatAHealthyLifeNeverMetIsUnreached(t *testing.T) {
	tests := map[string]struct {
		verdict framework.Verdict
		problem timeline.Problem
		trials  int
	}{
		"never met": {
			verdict: framework.Inconclusive,
			problem: timeline.Problem{Message: "any words", Unreached: true},
			trials:  1,
		},
		"a step failed": {
			verdict: framework.Inconclusive,
			problem: timeline.Problem{Message: "the fault did not take effect: no controller made the write"},
		},
		"skipped": {verdict: framework.Skipped},
	}
	for name, test := range tests {
		run := timelinetest.Ready()
		run.Add(timeline.Event{Problem: &test.problem})
		run.Delete(run.AllGone)

		result := framework.Result{Verdict: test.verdict, Reason: test.problem.Message}
		if trials := trialsAfter(t.Context(), t, run.End(), result); len(trials) != test.trials {
			t.Errorf("%s: got %+v", name, trials)
		}
	}
}

func TestTwoBugsThatBothChangeTheCountsAreTwoFailures(t *testing.T) {
	counts := framework.Violation{Invariant: chaos.SameState, Kind: "Cluster", Reason: "StateDiffers"}
	leakOf := func(kind string) framework.Result {
		leak := framework.Violation{Invariant: chaos.NoLeak, Kind: kind, Reason: "ResourceLeft"}
		return framework.Result{Verdict: framework.Fail, Violations: []framework.Violation{counts, leak}}
	}
	if failsWith(leakOf("VM"), violationOf(leakOf("LoadBalancer"))) {
		t.Error("a leaked VM counts as the same failure as a leaked load balancer")
	}
	if !failsWith(leakOf("VM"), "same-state Cluster StateDiffers") {
		t.Error("a failure that was saved under its first violation does not recur")
	}
}

func TestAStarvedPackIsSplitAndNoSuspect(t *testing.T) {
	run := timelinetest.Ready()
	run.Delete(func() {
		for end := run.Now + 5*timelinetest.Bound; run.Now < end; {
			run.Now += 10 * time.Second
			run.Add(timeline.Event{Load: &timeline.Load{Pressure: 1, Runnable: 20}})
			run.Change("worker", func(o *timeline.Object) { o.Node = fmt.Sprint("node at ", run.Now) })
		}
	})
	search := &Search{State: &State{}, Dir: t.TempDir(), Progress: func(string) {}}
	search.openPacks = map[string]framework.Result{}
	if err := saveRecord(run.End(), filepath.Join(search.Dir, "run")); err != nil {
		t.Fatal(err)
	}
	results, err := framework.Rejudge(search.Dir)
	if err != nil || !strings.Contains(results[0].Reason, "starved") || len(results[0].Violations) == 0 {
		t.Fatalf("got %+v, %v", results, err)
	}

	pack := packsOfLong()[0]
	next, err := search.judgePack(t.Context(), pack, results[0])
	if err != nil || len(next) != len(pack) || search.Trials[0].Outcome != Split {
		t.Errorf("got %v, %d tasks and the outcome %s", err, len(next), search.Trials[0].Outcome)
	}
}

func TestAPlanThatFailsOtherwiseAloneIsConfirmedWithThatViolation(t *testing.T) {
	runner := newScriptedRunner(func(string, int) bool { return true })
	runner.dir = t.TempDir()
	runner.planLimit = 10
	search := &Search{Runner: runner, State: &State{}, Dir: runner.dir, Progress: func(string) {}}
	inBatch := framework.Result{Verdict: framework.Fail, Reason: "it was slow"}
	if err := search.judge(t.Context(), lifecycle().Singles(0)[0], inBatch); err != nil {
		t.Fatal(err)
	}
	expectInSummary(t, search.State, "found no-leak VM ResourceLeft")
	if len(runner.ran) != 2 {
		t.Errorf("it ran alone %d times, want 2", len(runner.ran))
	}
}
