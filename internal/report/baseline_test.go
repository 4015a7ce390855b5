package report_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// resultsOf reads words such as "pass", "pass:12" with the seconds of a teardown, or "fail:OwnerGone".
func resultsOf(scenario, words string) []framework.Result {
	var results []framework.Result
	for word := range strings.FieldsSeq(words) {
		verdict, detail, _ := strings.Cut(word, ":")
		result := framework.Result{Provider: "p", Scenario: scenario, Verdict: framework.Verdict(verdict)}
		if seconds, err := strconv.ParseFloat(detail, 64); err == nil {
			took := framework.Measurement{Invariant: chaos.Terminates, Seconds: seconds, BoundSeconds: 60, Met: true}
			result.Measurements = []framework.Measurement{took}
		} else if detail != "" {
			object := fmt.Sprint("Machine ns/m", len(results))
			result.Violations = []framework.Violation{
				{Invariant: chaos.Terminates, Object: object, Kind: "Machine", Reason: detail, Message: object},
			}
		}
		results = append(results, result)
	}
	return results
}

func compare(t *testing.T, before, now report.Report) *report.Comparison {
	t.Helper()
	dir := t.TempDir()
	must(t, before.WriteJSON(dir))
	baseline, err := report.LoadBaseline(dir)
	must(t, err)
	return baseline.Compare(now)
}

func TestWhatHasChangedSinceTheBaseline(t *testing.T) {
	for _, test := range []struct {
		was, is string
		want    report.ChangeKind
	}{
		{"pass", "pass", ""},
		{"known", "known", ""},
		{"", "pass", ""},
		{"skipped", "skipped", ""},
		{"inconclusive", "pass", ""},
		{"pass", "fail:A", report.NewlyFailing},
		{"known", "fail:A", report.NewlyFailing},
		{"", "fail:A", report.NewlyFailing},
		{"pass pass", "pass fail:A pass", report.NewlyFailing},
		{"fail:A", "pass fail:A", report.StillFailing},
		{"fail:A", "fail:A fail:B", report.FailingDifferently},
		{"fail:A", "pass", report.Fixed},
		{"known", "pass", report.Fixed},
		{"pass", "known", report.NewlyKnown},
		{"fail:A", "known", report.NewlyKnown},
		{"fail:A known", "known", report.NewlyKnown},
		{"fail:A", "inconclusive", report.NoLongerJudged},
		{"fail:A", "pass inconclusive", report.NoLongerJudged},
		{"fail:A", "skipped", report.NoLongerJudged},
		{"fail:A", "", report.NoLongerJudged},
		{"pass", "inconclusive", report.NoLongerJudged},
		{"pass", "", report.NotRun},
		{"pass:10", "pass:25", report.Slower},
		{"pass:1", "pass:9", ""},
		{"pass:40", "pass:55", ""},
		{"pass:10 pass:11 pass:9", "pass:10 pass:50 pass:12", ""},
	} {
		steady := resultsOf("steady/one", "pass")
		before := report.Report{Results: append(resultsOf("a/b", test.was), steady...)}
		now := report.Report{Results: append(resultsOf("a/b", test.is), steady...)}
		var got report.ChangeKind
		for _, change := range compare(t, before, now).Changes {
			got += change.Kind
		}
		if got != test.want {
			t.Errorf("was %q, is %q: got %q, want %q", test.was, test.is, got, test.want)
		}
	}
}

func TestTheSuitesOwnFailureIsFixedOnlyByARunThatEnds(t *testing.T) {
	before := report.Report{Results: resultsOf("suite/leftovers", "fail:A")}
	for runError, want := range map[string]report.ChangeKind{"": report.Fixed, "interrupted": report.NoLongerJudged} {
		changes := compare(t, before, report.Report{Error: runError}).Changes
		if len(changes) != 1 || changes[0].Kind != want {
			t.Errorf("with the error %q: got %+v, want %q", runError, changes, want)
		}
	}
}

func TestTheSuitesOwnFailureIsNotFixedByANarrowerRun(t *testing.T) {
	before := report.Report{Results: append(resultsOf("suite/leftovers", "fail:A"), resultsOf("a/b", "pass")...)}
	changes := compare(t, before, report.Report{Results: resultsOf("c/d", "pass")}).Changes
	if len(changes) != 2 || changes[0].Kind != report.NoLongerJudged {
		t.Errorf("got %+v", changes)
	}
}

func TestFewerViolationsAreNoNewFailure(t *testing.T) {
	both := resultsOf("a/b", "fail:A fail:B")
	both[0].Violations = append(both[0].Violations, both[1].Violations...)
	changes := compare(t, report.Report{Results: both[:1]}, report.Report{Results: both[1:]}).Changes
	if len(changes) != 1 || changes[0].Kind != report.StillFailing {
		t.Errorf("got %+v", changes)
	}
}

func TestAPassOnAnotherBackendIsNoFix(t *testing.T) {
	before := report.Report{Backend: framework.Kind, Results: resultsOf("a/b", "fail:A")}
	changes := compare(t, before, report.Report{Backend: framework.Local, Results: resultsOf("a/b", "pass")}).Changes
	if len(changes) != 1 || changes[0].Kind != report.NoLongerJudged {
		t.Errorf("got %+v", changes)
	}
}

func TestARunThatWasKilledLeavesItsTimelinesAsABaseline(t *testing.T) {
	dir := saved(t, "pass")
	must(t, report.Report{Error: "has not finished"}.WriteJSON(dir))
	_, err := report.LoadBaseline(dir)
	must(t, err)
}

func TestAnotherExpressionIsAnotherFailure(t *testing.T) {
	failing := func(that string) report.Report {
		results := resultsOf("a/b", "fail:NeverTrue")
		results[0].Violations[0].That = that
		return report.Report{Results: results}
	}
	changes := compare(t, failing("size(objects) == 1"), failing("size(objects) == 2")).Changes
	if len(changes) != 1 || changes[0].Kind != report.FailingDifferently {
		t.Errorf("got %+v", changes)
	}
}

func TestBackendsAreComparedApart(t *testing.T) {
	on := func(local, kind string) report.Report {
		results := resultsOf("a/b", local+" "+kind)
		results[0].Backend, results[1].Backend = framework.Local, framework.Kind
		return report.Report{Results: results}
	}
	changes := compare(t, on("pass", "fail:A"), on("fail:A", "pass")).Changes
	if len(changes) != 2 || changes[0].Backend != framework.Local || changes[1].Kind != report.Fixed {
		t.Errorf("got %+v", changes)
	}
}

func TestABaselineThatShowsNothingIsRefused(t *testing.T) {
	unfinished, cut := t.TempDir(), t.TempDir()
	must(t, report.Report{Error: "has not finished"}.WriteJSON(unfinished))
	writeFile(t, filepath.Join(cut, "report.json"), []byte(`{"schemaVersion": 1, "results": [`))
	for path, want := range map[string]string{
		unfinished:                   "has not finished",
		cut:                          "is cut short",
		t.TempDir():                  "holds no saved run",
		filepath.Join(cut, "absent"): "no such file",
	} {
		if _, err := report.LoadBaseline(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := report.LoadBaseline(saved(t, "pass")); err != nil {
		t.Errorf("a folder with only a timeline: %v", err)
	}
}
