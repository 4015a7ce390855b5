//go:build e2e && linux

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/explore"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/report"
)

// hiddenDefects maps those that only an exploration finds to their violations.
var hiddenDefects = map[vspheresim.Defect]string{
	vspheresim.FinalizerAfterCreate:  "no-leak VM ResourceLeft",
	vspheresim.CleanupAfterFinalizer: "no-leak ConfigMap EntryLeft",
}

func TestExploreFindsTheHiddenDefects(t *testing.T) {
	for defect, violation := range hiddenDefects {
		t.Run(string(defect), func(t *testing.T) {
			withDefect := "--defect=" + string(defect)
			search := prepare(t, nil, "explore", "--provider=vsphere-sim", "--budget=15m", withDefect).start()
			search.expectExit(1)
			t.Log(search.text())
			dir := filepath.Join(search.dir, "_artifacts")
			state, err := explore.LoadState(dir, explore.Subject{Provider: vspheresim.Provider, Defect: string(defect)})
			check(t, err)
			findings := state.Findings
			if len(findings) != 1 || findings[0].Violation != violation || len(findings[0].Plan) > 2 {
				t.Fatalf("want only %s, with at most two faults", violation)
			}
			file := filepath.Join(dir, findings[0].File)
			expectEveryReplay(t, framework.Fail, file, withDefect)
			expectEveryReplay(t, framework.Pass, file)
		})
	}
}

func expectEveryReplay(t *testing.T, want framework.Verdict, file string, flags ...string) {
	t.Helper()
	args := []string{"run", "--provider=vsphere-sim", "--repeat=10", file}
	r := prepare(t, nil, append(args, flags...)...).start()
	_ = r.cmd.Wait()
	if saved := r.report(); saved.Count(want) != 10 {
		t.Errorf("want %s 10 times of 10:\n%s", want, saved.Summary(report.Style{}))
	}
}

func TestExploreIsNeededForTheHiddenDefects(t *testing.T) {
	for defect := range hiddenDefects {
		withDefect := "--defect=" + string(defect)
		prepare(t, nil, "run", "--provider=vsphere-sim", "--extra-clusters=2", withDefect).start().expectExit(0)
	}
}

// The scenarios go by the names of the plans that found the issues in Cluster API.
func TestExploreHasItsKnownIssuesExplained(t *testing.T) {
	files := testdata(t, "early.yaml", "parts.yaml", "orphan.yaml")
	r := prepare(t, files, "run", "early.yaml", "parts.yaml", "orphan.yaml").start()
	r.expectExit(0)
	for _, test := range []struct{ scenario, kind, reason, text string }{
		{
			scenario: "delete-cluster-patch-cluster-cluster-add-finalizer",
			kind:     "MachineDeployment",
			reason:   "ClusterGone",
			text:     "is gone",
		},
		{
			scenario: "lose-write-reply-create-machine-worker",
			kind:     "Machine",
			reason:   "InfraMachineGone",
			text:     "its DevMachine",
		},
		{
			scenario: "lose-write-reply-create-devmachine-control-plane",
			kind:     "Cluster",
			reason:   "StateDiffers",
			text:     "3 of DevMachine",
		},
	} {
		result := r.result("explore/" + test.scenario)
		if result.Verdict != framework.Known {
			t.Fatalf("want a known issue:\n%s", r.report().Summary(report.Style{}))
		}
		expectRoot(t, lastTree(result.Diagnosis), test.kind, test.reason, test.text)
	}
}

const killedAtAWrite = `
formatVersion: 1
kind: Scenario
name: test/at-writes
steps:
  - {inject: kill-after-write, with: {write: create Machine control-plane}}
  - {inject: refuse-write, with: {write: patch VirtualMachine control-plane +finalizer}}
  - {inject: kill-before-write, with: {write: patch VSphereMachine control-plane -finalizer}}
  - create: Manifest
  - when: Write patch VSphereMachine control-plane spec.providerID
    delete: Cluster
`

func TestWritesAreFaultsAndTriggers(t *testing.T) {
	files := map[string]string{"writes.yaml": killedAtAWrite}
	r := prepare(t, files, "run", "--provider=vsphere-sim", "writes.yaml").start()
	r.expectExit(0)
	for _, want := range []struct {
		log, text string
		times     int
	}{
		{
			log:   "capi-kubeadm-control-plane-system/capi-kubeadm-control-plane-controller-manager",
			text:  "Starting manager",
			times: 2,
		},
		{log: "vsphere-sim-system/vsphere-sim-cloud", text: "capsize refused this write", times: 1},
	} {
		text, err := os.ReadFile(filepath.Join(r.dir, "_artifacts/clusters/bootstrap/logs", want.log+".log"))
		if err != nil || strings.Count(string(text), want.text) != want.times {
			t.Errorf("want %q %d times in the log of %s: %v", want.text, want.times, want.log, err)
		}
	}
}

func TestExploreKillsManagersOnAnExtraCluster(t *testing.T) {
	args := []string{
		"explore", "--provider=vsphere-sim", "--extra-clusters=1", "--singles-only", "--only=create MachineSet *",
	}
	r := prepare(t, nil, args...).start()
	r.expectExit(0)
	r.expectOutput("; 6 of ")
	for folder, want := range map[string]bool{".": false, "extra-1": true} {
		const log = "clusters/bootstrap/logs/capi-system/capi-controller-manager.log"
		text, err := os.ReadFile(filepath.Join(r.dir, "_artifacts", folder, log))
		check(t, err)
		if restarted := strings.Count(string(text), "Starting manager") > 1; restarted != want {
			t.Errorf("the manager of %s was restarted: %t", folder, restarted)
		}
	}
}
