package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func quiet(string) {}

func TestOneRunAtATimeHasAFolder(t *testing.T) {
	dir := t.TempDir()
	first, err := report.Begin(dir, quiet)
	must(t, err)
	_, beginErr := report.Begin(dir, quiet)
	for _, err := range []error{beginErr, report.Refuse(dir, false, quiet)} {
		if err == nil || !strings.Contains(err.Error(), "another run is using") {
			t.Errorf("got %v", err)
		}
	}
	must(t, first.Close())
	second, err := report.Begin(dir, quiet)
	must(t, err)
	must(t, second.Close())
}

func TestResultsSoFarAreThisRunsOnly(t *testing.T) {
	dir := t.TempDir()
	folder, err := report.Begin(dir, quiet)
	must(t, err)
	defer folder.Close()
	scenarios := filepath.Join(dir, "scenarios")
	must(t, os.Rename(saved(t, "pass", "outage", "hang-without-scene"), scenarios))
	for name, age := range map[string]time.Duration{"outage": time.Hour, "pass": 0, "hang-without-scene": 0} {
		at := time.Now().Add(-age)
		must(t, os.Chtimes(filepath.Join(scenarios, name, timeline.File), at, at))
	}
	// This one is still cleaning up.
	must(t, os.Remove(filepath.Join(scenarios, "hang-without-scene", "result.json")))
	results, err := folder.SoFar()
	must(t, err)
	if len(results) != 2 || len(results[0].Violations) == 0 || results[1].Folder != "scenarios/pass" {
		t.Errorf("got %+v", results)
	}
}

func TestEveryFormSaysWhereTheManagersCameFrom(t *testing.T) {
	dir := saved(t, "pass")
	out := t.TempDir()
	manager := framework.Manager{Component: "core", Version: "v1", Source: "binaries", Path: "mybuild"}
	own := report.Report{Managers: []framework.Manager{manager}}
	must(t, own.Write(dir))
	merged, err := report.Merge(out, dir)
	must(t, err)
	must(t, merged.Write(out))
	writeFile(t, filepath.Join(out, "terminal"), []byte(merged.Summary(report.Style{})))
	for _, name := range []string{"report.json", "report.html", "summary.md", "terminal"} {
		data := readFile(t, filepath.Join(out, name))
		for _, want := range []string{"core", "v1", "binaries", "mybuild"} {
			if !strings.Contains(string(data), want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}
