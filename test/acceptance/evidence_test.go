//go:build e2e && linux

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// Each would pass on what was true before its last step.
func TestVerdictsRestOnEvidenceFromAfterTheStep(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		cluster, steps string
		verdict        framework.Verdict
		text           string
	}{
		"last-api-server": {
			cluster: "{workerMachines: 0}",
			steps: `
  - {inject: destroy-machine, with: {target: ControlPlaneMachine}}
  - {expect: recovers, of: Endpoint, within: wait-visible}`,
			verdict: framework.Fail,
			text:    "recovers (NotRecovered)",
		},
		"unwatched-worker": {
			cluster: "{}",
			steps: `
  - inject: destroy-machine
  - {expect: recovers, of: Cluster, within: wait-visible}`,
			verdict: framework.Fail,
			text:    "the inventory has no resource for Machine",
		},
		"lost-vm-counted": {
			cluster: "{}",
			steps: `
  - inject: destroy-machine
  - {expect: same-state, counts: {inventory/VM: 2}, within: wait-visible}`,
			verdict: framework.Fail,
			text:    "1 of inventory/VM where 2",
		},
		"gone-once": {
			cluster: "{}",
			steps: `
  - delete: WorkerMachine
  - {expect: recovers, of: WorkerMachine, within: wait-machine-remediation}
  - inject: hang-kubelet
  - {expect: terminates, of: WorkerMachine, within: wait-machine-deleted}`,
			verdict: framework.Inconclusive,
			text:    "no WorkerMachine is being deleted",
		},
		"control-plane-going": {
			cluster: "{workerMachines: 0}",
			steps: `
  - delete: ControlPlane
  - {expect: recovers, of: Endpoint, within: wait-endpoint}`,
			verdict: framework.Fail,
			text:    "recovers (NotRecovered)",
		},
		"first-of-two": {
			cluster: "{count: 2}",
			steps: `
  - inject: destroy-endpoint
  - {expect: recovers, of: Endpoint, within: wait-endpoint}
  - inject: destroy-machine
  - {expect: recovers, of: Cluster, within: wait-visible}`,
			verdict: framework.Fail,
			text:    "no resource for Machine test-first-of-two",
		},
		"no-such-kind": {
			cluster: "{}",
			steps: `
  - {expect: same-state, counts: {MachineSets: 0}, within: wait-visible}`,
			verdict: framework.Inconclusive,
			text:    `the nearest is "MachineSet"`,
		},
	}
	files := map[string]string{}
	args := []string{"run", "--provider=vsphere-sim"}
	for name, test := range tests {
		files[name+".yaml"] = fmt.Sprintf(`
formatVersion: 1
kind: Scenario
name: test/%s
cluster: %s
steps:
  - create: Manifest
  - when: Cluster ready%s`, name, test.cluster, test.steps)
		args = append(args, name+".yaml")
	}
	r := prepare(t, files, args...).start()
	r.expectExit(1)
	for name, test := range tests {
		result := r.result("test/" + name)
		details := report.Details(result)
		if result.Verdict != test.verdict || !strings.Contains(details, test.text) {
			t.Errorf("want %s with %q, got:\n%s", test.verdict, test.text, details)
		}
	}
}
