//go:build e2e && linux

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/explore"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

// hiddenDefects maps those that only an exploration finds to their violations.
var hiddenDefects = map[vspheresim.Defect]string{
	vspheresim.FinalizerAfterCreate:  "no-leak VM ResourceLeft",
	vspheresim.CleanupAfterFinalizer: "no-leak ConfigMap EntryLeft",
}

func TestExploreFindsTheHiddenDefects(t *testing.T) {
	for defect, violation := range hiddenDefects {
		t.Run(string(defect), func(t *testing.T) {
			search := prepare(t, nil, "explore", "--provider=vsphere-sim", "--budget=15m", "--defect="+string(defect)).start()
			search.expectExit(1)
			t.Log(search.text())
			dir := filepath.Join(search.dir, "_artifacts")
			state, err := explore.LoadState(dir, vspheresim.Provider, string(defect))
			check(t, err)
			if len(state.Findings) != 1 || state.Findings[0].Violation != violation || len(state.Findings[0].Plan) > 2 {
				t.Fatalf("want only %s, with at most two faults", violation)
			}
			replay := func(want framework.Verdict, args ...string) {
				r := prepare(t, nil, append([]string{"run", "--provider=vsphere-sim", "--repeat=10", filepath.Join(dir, state.Findings[0].File)}, args...)...).start()
				if _ = r.cmd.Wait(); r.report().Count(want) != 10 {
					t.Errorf("want %s 10 times of 10:\n%s", want, r.report().Summary())
				}
			}
			replay(framework.Fail, "--defect="+string(defect))
			replay(framework.Pass)
		})
	}
}

func TestExploreIsNeededForTheHiddenDefects(t *testing.T) {
	for defect := range hiddenDefects {
		prepare(t, nil, "run", "--provider=vsphere-sim", "--defect="+string(defect)).start().expectExit(0)
	}
}

// These go by the names of the plans that found the issues. The first waits for the write that its plan
// only races with, and the second tries the workaround.
var foundInClusterAPI = map[string]string{
	"early.yaml": `{formatVersion: 1, kind: Scenario, name: explore/delete-cluster-patch-cluster-cluster-add-finalizer, steps: [
  {inject: hold-write, with: {write: patch Cluster cluster +finalizer}}, {create: Manifest}, {confirm: hold-write},
  {when: Write patch MachineDeployment cluster +finalizer, delete: Cluster}, {when: Cluster gone, lift: hold-write}]}`,
	"parts.yaml": `{formatVersion: 1, kind: Scenario, name: explore/lose-write-reply-create-machine-worker, steps: [
  {inject: lose-write-reply, with: {write: create Machine worker}}, {create: Manifest}, {expect: recovers, of: Cluster, within: wait-cluster-recovery},
  {delete: WorkerMachine}, {expect: recovers, of: Cluster, within: wait-cluster-recovery}]}`,
	"orphan.yaml": `{formatVersion: 1, kind: Scenario, name: explore/lose-write-reply-create-devmachine-control-plane, steps: [
  {inject: lose-write-reply, with: {write: create DevMachine control-plane}}, {create: Manifest},
  {when: Cluster ready, expect: same-state, counts: {DevMachine: 2}, within: wait-no-leak}]}`,
}

func TestExploreHasItsKnownIssuesExplained(t *testing.T) {
	r := prepare(t, foundInClusterAPI, "run", "early.yaml", "parts.yaml", "orphan.yaml").start()
	r.expectExit(0)
	for _, test := range []struct{ scenario, kind, reason, text string }{
		{"delete-cluster-patch-cluster-cluster-add-finalizer", "MachineDeployment", "ClusterGone", "is gone"},
		{"lose-write-reply-create-machine-worker", "Machine", "InfraMachineGone", "its DevMachine"},
		{"lose-write-reply-create-devmachine-control-plane", "Cluster", "StateDiffers", "3 of DevMachine"},
	} {
		result := r.result("explore/" + test.scenario)
		if result.Verdict != framework.Known {
			t.Fatalf("want a known issue:\n%s", r.report().Summary())
		}
		trees := result.Diagnosis.Trees
		expectRoot(t, &diagnosis.Diagnosis{Trees: trees[len(trees)-1:]}, test.kind, test.reason, test.text)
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
	r := prepare(t, map[string]string{"writes.yaml": killedAtAWrite}, "run", "--provider=vsphere-sim", "writes.yaml").start()
	r.expectExit(0)
	for log, want := range map[string]string{"capi-kubeadm-control-plane-system/capi-kubeadm-control-plane-controller-manager": "Starting manager", "vsphere-sim-system/vsphere-sim-cloud": "capsize refused this write"} {
		text, err := os.ReadFile(filepath.Join(r.dir, "_artifacts/clusters/bootstrap/logs", log+".log"))
		if times := map[bool]int{true: 2, false: 1}[want == "Starting manager"]; err != nil || strings.Count(string(text), want) != times {
			t.Errorf("want %q %d times in the log of %s: %v", want, times, log, err)
		}
	}
}
