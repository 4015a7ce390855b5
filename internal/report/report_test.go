package report_test

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

func TestExitStatus(t *testing.T) {
	for verdicts, want := range map[string]int{
		"pass known skipped": 0, "pass fail inconclusive": 1, "": 2, "skipped skipped": 2, "pass inconclusive": 3,
	} {
		var r report.Report
		for verdict := range strings.FieldsSeq(verdicts) {
			r.Results = append(r.Results, framework.Result{Verdict: framework.Verdict(verdict)})
		}
		if got := r.ExitStatus(); got != want {
			t.Errorf("%q: got %d, want %d", verdicts, got, want)
		}
	}
	if got := (report.Report{Error: "did not start"}).ExitStatus(); got != 3 {
		t.Errorf("an environment that did not start: got %d", got)
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	const hostile = "</failure>]]>\x1b[2J\u202e"
	r := report.Report{Results: []framework.Result{{Scenario: "a/b", Verdict: framework.Fail, Reason: hostile,
		Violations: []framework.Violation{{Message: hostile}}}}}
	summary := r.Summary(report.Style{})
	if strings.ContainsAny(summary, "\x1b\u202e") || !strings.Contains(summary, `\x1b[2J`) {
		t.Errorf("the summary is %q", summary)
	}

	dir := t.TempDir()
	must(t, r.WriteJUnit(dir))
	data := readFile(t, filepath.Join(dir, "junit.e2e_suite.1.xml"))
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	must(t, xml.Unmarshal(data, &junit))
	if len(junit.Failures) != 1 || !strings.Contains(junit.Failures[0], "</failure>]]>") {
		t.Errorf("got %q", junit.Failures)
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const hostile = "a|b\n\n</pre><img src=x> [link](http://example.com) `x`"
	dir := t.TempDir()
	r := report.Report{Results: []framework.Result{{Scenario: hostile, Verdict: framework.Fail, Reason: hostile}}}
	must(t, r.Write(dir))
	summary := string(readFile(t, filepath.Join(dir, "summary.md")))
	table, details, _ := strings.Cut(summary, "<details>")
	if !strings.Contains(table, `a\|b \<\/pre\>\<img src\=x\> \[link\]`) {
		t.Errorf("the table is not escaped:\n%s", table)
	}
	if strings.Contains(details, "<img") || strings.Count(details, "</pre>") != 1 {
		t.Errorf("the details are not escaped:\n%s", details)
	}
}

func TestOptionsThatControllersCanNoticeAreNamedEvenAfterAMerge(t *testing.T) {
	dir := t.TempDir()
	r := report.New(framework.Options{Backend: framework.Local, ExtraClusters: 2, StorageVersionsOnly: true})
	r.Results = []framework.Result{{Scenario: "a/b", Provider: "c", Verdict: framework.Skipped}}
	must(t, r.Write(dir))
	merged, err := report.Merge(t.TempDir(), dir)
	must(t, err)
	for _, option := range []string{"--extra-clusters=2", "--storage-versions-only"} {
		if summary := merged.Summary(report.Style{}); !strings.Contains(summary, option) {
			t.Errorf("%s is not in:\n%s", option, summary)
		}
	}
}

func TestAnExplorationThatHasLostItsOwnFileMergesAsNoPass(t *testing.T) {
	dir := t.TempDir()
	r := report.Report{
		Explorations: []report.Exploration{{Subject: "c", Tried: 1, Of: 2}},
		Results:      []framework.Result{{Scenario: "a/b", Provider: "c", Verdict: framework.Pass}},
	}
	must(t, r.Write(dir))
	merged, err := report.Merge(t.TempDir(), dir)
	must(t, err)
	if merged.ExitStatus() != report.ExitInconclusive || !strings.Contains(merged.Error, report.ExplorationFile) {
		t.Errorf("got %+v", merged)
	}
}
