package report_test

import (
	"encoding/xml"
	"os"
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
	if summary := r.Summary(); strings.ContainsAny(summary, "\x1b\u202e") || !strings.Contains(summary, `\x1b[2J`) {
		t.Errorf("the summary is %q", summary)
	}

	dir := t.TempDir()
	if err := r.WriteJUnit(dir); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(filepath.Join(dir, "junit.e2e_suite.1.xml"))
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal(data, &junit); err != nil || len(junit.Failures) != 1 || !strings.Contains(junit.Failures[0], "</failure>]]>") {
		t.Errorf("got %q, %v", junit.Failures, err)
	}
}
