package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestRepeatsGiveARateAndEachWayToFailOnce(t *testing.T) {
	r := report.Report{Results: resultsOf("a/b", "pass fail:A pass fail:A fail:B")}
	dir := t.TempDir()
	must(t, r.Write(dir))
	summary := r.Summary(report.Style{})
	for _, want := range []string{"fail 3/5, pass 2/5", "fail, in 2 of 5 runs", "fail, in 1 of 5 runs"} {
		if strings.Count(summary, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, summary)
		}
	}
	var written report.Report
	must(t, json.Unmarshal(readFile(t, filepath.Join(dir, "report.json")), &written))
	if len(written.Rates) != 1 || written.Rates[0].Verdicts[framework.Fail] != 3 || len(written.BugReports) != 2 {
		t.Errorf("got the rates %+v, and the bug reports %+v", written.Rates, written.BugReports)
	}
}

func TestEachFormHasTheHeaderAndFailuresFirst(t *testing.T) {
	r := report.Report{
		Backend:    framework.Kind,
		Invocation: report.Invoked([]string{"make", "e2e"}, new(uint64(4711))),
		Managers:   []framework.Manager{{Component: "core", Version: "v9", Source: "binaries", Path: "mine"}},
		Results: slices.Concat(
			resultsOf("unfit", "skipped"), resultsOf("fine", "pass"), resultsOf("worst", "fail:A")),
	}
	dir := t.TempDir()
	must(t, r.Write(dir))
	for name, text := range map[string]string{
		"terminal": r.Summary(report.Style{}),
		"Markdown": string(readFile(t, filepath.Join(dir, "summary.md"))),
		"page":     string(readFile(t, filepath.Join(dir, "report.html"))),
	} {
		at := 0
		for _, want := range []string{"kind", "core v9", "mine", "make e2e", "4711", "worst", "fine", "unfit"} {
			if at = strings.Index(text, want); at < 0 {
				t.Fatalf("the %s lacks %q, or has it too early:\n%s", name, want, text)
			}
			text = text[at:]
		}
	}
}

func TestAGreenRunOfTheCatalogueIsShort(t *testing.T) {
	var r report.Report
	for _, name := range []string{"capd-inmemory", "vsphere-sim"} {
		provider, err := framework.LoadProvider(name)
		must(t, err)
		cases, err := framework.Select(framework.Options{Providers: []*framework.Provider{provider}})
		must(t, err)
		for _, c := range cases {
			result := framework.Result{Provider: name, Scenario: c.Scenario.Name, Verdict: framework.Pass}
			switch {
			case c.Skip != "":
				result.Verdict = framework.Skipped
			case strings.HasPrefix(result.Scenario, "order/"):
				result.Verdict = framework.Known
				result.KnownIssue = &framework.KnownIssue{ID: "bug", Link: "there", Workaround: "wait"}
			}
			r.Results = append(r.Results, result)
		}
	}
	quiet, verbose := r.Summary(report.Style{}), r.Summary(report.Style{Verbose: true})
	if strings.Count(quiet, "\n") > 45 || strings.Count(quiet, "known issue bug: there") != 1 {
		t.Errorf("got:\n%s", quiet)
	}
	if strings.Contains(quiet, "workaround") || !strings.Contains(verbose, "workaround: wait") {
		t.Error("the details of a known issue are not for -v alone")
	}
	if rows := strings.Count(verbose, "\nvsphere-sim "); rows != len(r.Results)/2 {
		t.Errorf("with -v, vsphere-sim has %d rows", rows)
	}
}

// failing returns the report of a saved hang that no known issue excuses.
func failing(t *testing.T, dir string) report.Report {
	replace(t, filepath.Join(dir, "hang", timeline.File), `"knownIssues"`, `"forgotten"`, 1)
	merged, err := report.Merge(dir, dir)
	must(t, err)
	return merged
}

func TestABugReportHasTheScenarioThatReplaysIt(t *testing.T) {
	dir := saved(t, "hang")
	replace(t, filepath.Join(dir, "hang", timeline.File), "failed to retrieve", "\\n```\\n# owned ````", -1)
	r := failing(t, dir)
	r.Results[0].Repeat = "capsize run order/orphaned-machine --provider vsphere-sim --defect x"
	must(t, r.Write(dir))
	bug := string(readFile(t, filepath.Join(dir, "bugs", "vsphere-sim-order-orphaned-machine.md")))

	_, text, _ := strings.Cut(bug, "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	replayed, err := scenarios.Parse("scenario.yaml", []byte(text), nil)
	must(t, err)
	original, err := scenarios.Select(nil, []string{"order/orphaned-machine"})
	must(t, err)
	if !reflect.DeepEqual(replayed, original) {
		t.Errorf("got the scenario %+v", replayed)
	}
	for _, want := range []string{"capsize run scenario.yaml --provider vsphere-sim --defect x", "CAUSE OwnerGone"} {
		if !strings.Contains(bug, want) {
			t.Errorf("want %q in:\n%s", want, bug)
		}
	}
	if strings.Count(bug, "\n``````text\n") == 0 || strings.Contains(bug, "Way out") {
		t.Errorf("want a longer fence, and no way out:\n%s", bug)
	}
}

func TestALaterRunRemovesOnlyItsOwnBugReports(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "bugs"), 0o700))
	writeFile(t, filepath.Join(dir, "bugs", "p-a-b.md"), []byte("my notes"))
	must(t, report.Report{Results: resultsOf("a/b", "fail:A")}.Write(dir))
	during, _ := filepath.Glob(filepath.Join(dir, "bugs", "*"))
	must(t, report.Report{Results: resultsOf("a/b", "pass")}.Write(dir))
	after, _ := filepath.Glob(filepath.Join(dir, "bugs", "*"))
	if len(during) != 2 || len(after) != 1 || string(readFile(t, after[0])) != "my notes" {
		t.Errorf("got %q, and then %q", during, after)
	}
}

func TestThePageOfFiveHundredFailuresIsSmall(t *testing.T) {
	dir := saved(t, "hang")
	r := failing(t, dir)
	one := r.Results[0]
	one.Notes = []string{strings.Repeat("long ", 20_000)}
	r.Results = nil
	for n := range 500 {
		one.Scenario = fmt.Sprint("many/", n)
		if n == 100 {
			one.Folder = "" // Reading each record for its bug report would take the test too long.
		}
		r.Results = append(r.Results, one)
	}
	must(t, r.Write(dir))
	page := string(readFile(t, filepath.Join(dir, "report.html")))
	if len(page) > 4<<20 || strings.Count(page, "<section ") != 500 || strings.Count(page, `href="bugs/`) != 500 {
		t.Errorf("the page has %d bytes and %d sections", len(page), strings.Count(page, "<section "))
	}
	if size := len(readFile(t, filepath.Join(dir, "summary.md"))); size > 1<<20 {
		t.Errorf("the summary has %d bytes", size)
	}
}
