package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

var reportFiles = []string{"report.json", "report.html", "summary.md", "junit.e2e_suite.1.xml"}

// skipped is a scenario that does not apply, so that a run of it ends with a report and needs no cluster.
const skipped = scenario + "cluster: {flavor: absent}"

func TestAFolderOfProgramsThatWouldNotBeUsedIsRefused(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "capd_manager"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"run in.yaml":                "the valid names are: etcd, ",
		"run in.yaml --backend kind": "did you mean capd-manager?",
		"run in.yaml --backend existing --kubeconfig in.yaml": "starts no program",
	} {
		_, err := capsize(t, skipped, args+" --binaries "+folder)
		if !isBadInput(err, want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func TestACommandThatIsRefusedLeavesNoEarlierReport(t *testing.T) {
	for _, args := range []string{"run no/such", "explore --budget 0s", "report absent"} {
		dir := t.TempDir()
		earlier := report.Report{
			Merged:  args == "report absent",
			Results: []framework.Result{{Scenario: "earlier/one", Verdict: framework.Pass}},
		}
		if err := errors.Join(earlier.Write(dir), earlier.WriteJUnit(dir)); err != nil {
			t.Fatal(err)
		}
		if _, err := capsize(t, "", args+" --artifacts "+dir); err == nil {
			t.Fatalf("%s was not refused", args)
		}
		for _, name := range reportFiles {
			data, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil || bytes.Contains(data, []byte("earlier")) {
				t.Errorf("after %s, %s is still the earlier one: %v", args, name, err)
			}
		}
	}
}

func TestACommandThatIsRefusedLeavesItsBaseline(t *testing.T) {
	for _, args := range []string{"run no/such", "report absent"} {
		dir := t.TempDir()
		earlier := report.Report{
			Merged:  args == "report absent",
			Results: []framework.Result{{Scenario: "earlier/one", Verdict: framework.Pass}},
		}
		if err := earlier.Write(dir); err != nil {
			t.Fatal(err)
		}
		if _, err := capsize(t, "", args+" --artifacts "+dir+" --baseline "+dir); err == nil {
			t.Fatalf("%s was not refused", args)
		}
		if _, err := report.LoadBaseline(dir); err != nil {
			t.Errorf("after %s: %v", args, err)
		}
	}
}

func TestAUsersFileWithTheNameOfAReportIsKept(t *testing.T) {
	dir := t.TempDir()
	for _, name := range reportFiles {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		if _, err := capsize(t, skipped, "run in.yaml --artifacts "+dir); !errorSays(err, "skipped") {
			t.Fatalf("got %v", err)
		}
	}
	kept, _ := filepath.Glob(filepath.Join(dir, "*.kept*"))
	if len(kept) != len(reportFiles) {
		t.Errorf("kept %v", kept)
	}
	for _, path := range kept {
		if data, _ := os.ReadFile(path); string(data) != "mine" {
			t.Errorf("%s holds %q", path, data)
		}
	}
}

func TestAReportPastTheLimitIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 100<<20)); err != nil {
		t.Fatal(err)
	}
	if _, err := capsize(t, "", "report "+filepath.Dir(path)); !errorSays(err, "over the limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}
