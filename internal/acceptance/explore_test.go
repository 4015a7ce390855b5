//go:build e2e && linux

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/explore"
	"github.com/capsize-e2e/capsize/internal/sim"
)

// hiddenDefects maps those that only an exploration finds to their violations.
var hiddenDefects = map[sim.Defect]string{
	sim.FinalizerAfterCreate:  "no-leak VM ResourceLeft",
	sim.CleanupAfterFinalizer: "no-leak ConfigMap EntryLeft",
}

func TestExploreFindsTheHiddenDefects(t *testing.T) {
	for defect, violation := range hiddenDefects {
		t.Run(string(defect), func(t *testing.T) {
			search := prepare(t, nil, "explore", "--provider=vsphere-sim", "--budget=15m", "--defect="+string(defect)).start()
			search.expectExit(1)
			t.Log(search.text())
			dir := filepath.Join(search.dir, "_artifacts")
			state, err := explore.LoadState(dir, sim.Provider, string(defect))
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
