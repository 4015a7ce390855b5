package released_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheCommandOpensWhatAReleaseLeft(t *testing.T) {
	t.Parallel()
	capsize := command(filepath.Join(t.TempDir(), "capsize"))
	runGo(t, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", string(capsize), "./cmd/capsize")
	forEachRelease(t, func(t *testing.T, release string) {
		t.Run("validate", func(t *testing.T) { checkValidate(t, capsize, release) })
		for _, run := range glob(t, release, "runs/*") {
			t.Run("report/"+filepath.Base(run), func(t *testing.T) { checkReport(t, capsize, unpack(t, run)) })
			t.Run("explain/"+filepath.Base(run), func(t *testing.T) { checkExplain(t, capsize, unpack(t, run)) })
		}
		t.Run("explore", func(t *testing.T) { checkExplore(t, capsize, unpack(t, filepath.Join(release, "exploration"))) })
	})
}

// A command is the path of a built capsize.
type command string

// run returns what the command prints. It gets a cache that cannot be made, so that no cluster can start.
func (c command) run(t *testing.T, wantStatus int, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), string(c), args...)
	cmd.Env = []string{"CAPSIZE_CACHE_DIR=" + filepath.Join(string(c), "no-folder")}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != wantStatus {
		t.Fatalf("%v: got %v, want exit status %d\n%s%s", args, err, wantStatus, stdout, stderr.String())
	}
	return stdout
}

// unpack copies a folder of gzipped files.
func unpack(t *testing.T, from string) string {
	to := t.TempDir()
	must(t, fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		}
		packed, err := os.Open(filepath.Join(from, name))
		must(t, err)
		defer packed.Close()
		reader, err := gzip.NewReader(packed)
		must(t, err)
		data, err := io.ReadAll(reader)
		must(t, err)
		return os.WriteFile(filepath.Join(to, strings.TrimSuffix(name, ".gz")), data, 0o600)
	}))
	return to
}

func checkValidate(t *testing.T, capsize command, release string) {
	for pattern, kind := range map[string]string{
		"config/e2e.yaml":             "e2e config",
		"config/profiles/*.yaml":      "profile",
		"examples/*/capsize.yaml":     "profile",
		"*.yaml":                      "profile",
		"fixtures/scenarios/*/*.yaml": "scenario",
		"fixtures/templates/*.yaml":   "cluster template",
	} {
		paths := glob(t, release, "files/"+pattern)
		out := string(capsize.run(t, 0, append([]string{"validate", "--provider=vsphere-sim"}, paths...)...))
		for _, path := range paths {
			if !regexp.MustCompile(regexp.QuoteMeta(path) + ": a valid .*" + kind).MatchString(out) {
				t.Errorf("%s is not taken for a %s:\n%s", path, kind, out)
			}
		}
	}
}

func checkReport(t *testing.T, capsize command, dir string) {
	var then, today []string
	status := 0
	for _, saved := range readResults(t, dir) {
		then = append(then, saved.findings()...)
		if saved.Verdict == "fail" {
			status = 1
		}
	}
	out := t.TempDir()
	capsize.run(t, status, "report", "--artifacts="+out, dir)
	for _, judged := range readResults(t, out) {
		today = append(today, judged.findings()...)
	}
	wantAll(t, then, today)
}

func checkExplain(t *testing.T, capsize command, dir string) {
	for _, saved := range readResults(t, dir) {
		if saved.Folder == "" {
			continue // It is about the suite, or was skipped.
		}
		var today struct{ Trees []node }
		must(t, json.Unmarshal(capsize.run(t, 0, "explain", "-o=json", filepath.Join(dir, saved.Folder)), &today))
		if len(saved.Diagnosis.Trees) == 0 && len(today.Trees) > 0 {
			t.Errorf("%s: nothing was stuck, and now %s is", saved.Scenario, today.Trees[0].Object)
		}
		wantAll(t, causes(saved.Diagnosis.Trees), causes(today.Trees))
	}
}

// The command sums up the exploration that it has read even when no cluster starts.
func checkExplore(t *testing.T, capsize command, dir string) {
	var saved struct{ Provider, Defect string }
	readJSON(t, filepath.Join(dir, "explore.json"), &saved)
	summary, err := os.ReadFile(filepath.Join(dir, "summary.txt"))
	must(t, err)

	today := capsize.run(t, 3, "explore", "--artifacts="+dir, "--provider="+saved.Provider, "--defect="+saved.Defect)
	// Clause by clause, since a summary may come to say more.
	for _, clause := range regexp.MustCompile(`[.,;:]\s+|\n\s*`).Split(strings.TrimSpace(string(summary)), -1) {
		whole := regexp.MustCompile(`(^|\s)` + regexp.QuoteMeta(strings.TrimSuffix(clause, ".")) + `\b`)
		if !whole.Match(today) {
			t.Errorf("the summary no longer says %q, but:\n%s", clause, today)
		}
	}
}

func wantAll(t *testing.T, then, today []string) {
	t.Helper()
	for _, line := range then {
		if !slices.Contains(today, line) {
			t.Errorf("it no longer gives %q, but:\n%s", line, strings.Join(today, "\n"))
		}
	}
}

// A result is what an entry of report.json says, apart from its wording. With a type of our own,
// a field that the product renames is missed, and not dropped from both sides.
type result struct {
	Scenario, Provider, Verdict, Folder string
	Seconds                             float64
	KnownIssue                          struct{ ID, Link string }
	Violations                          []struct{ Invariant, Object, Kind, Reason string }
	Measurements                        []struct {
		Invariant, Of string
		BoundSeconds  float64
		Met           bool
	}
	Faults []struct {
		Fault     string
		AtSeconds float64
	}
	Outages []struct {
		Address            string
		AtSeconds, Seconds float64
	}
	Diagnosis struct{ Trees []node }
}

type node struct {
	Object   string
	Causes   []struct{ Reason string }
	WaitsFor []node
}

func readResults(t *testing.T, dir string) []result {
	var report struct{ Results []result }
	readJSON(t, filepath.Join(dir, "report.json"), &report)
	if len(report.Results) == 0 {
		t.Fatalf("the report in %s has no results", dir)
	}
	return report.Results
}

func readJSON[T any](t *testing.T, path string, value *T) {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, value))
}

func (r result) findings() []string {
	lines := []string{fmt.Sprintf("%s after %.1fs, known issue %+v", r.Verdict, r.Seconds, r.KnownIssue)}
	lines = slices.Concat(lines, each(r.Violations), each(r.Measurements), each(r.Faults), each(r.Outages), causes(r.Diagnosis.Trees))
	for i, line := range lines {
		lines[i] = r.Scenario + " on " + r.Provider + ": " + line
	}
	return lines
}

func each[T any](items []T) []string {
	var lines []string
	for _, item := range items {
		lines = append(lines, fmt.Sprintf("%+v", item))
	}
	return lines
}

// causes lists the objects in some trees, and what holds each up.
func causes(trees []node) []string {
	var lines []string
	for _, n := range trees {
		lines = append(lines, n.Object+" is in the diagnosis")
		for _, cause := range n.Causes {
			lines = append(lines, n.Object+" has the cause "+cause.Reason)
		}
		lines = append(lines, causes(n.WaitsFor)...)
	}
	return lines
}
