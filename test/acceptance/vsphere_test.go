//go:build e2e && linux

package acceptance

import (
	"fmt"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/report"
)

const threeReplicas = `
formatVersion: 1
kind: Scenario
name: test/three-replicas
cluster: {controlPlaneMachines: 3, workerMachines: 0}
steps:
  - {inject: vcenter-call, with: {action: fail, nth: "2"}}
  - create: Manifest
  - when: Cluster ready
`

// policyProfile is named after its policy.
const policyProfile = `
formatVersion: 1
kind: Profile
name: %s
base: vsphere-sim
endpointPolicy: %[1]s
`

func TestTheSimulatedProvidersOtherModes(t *testing.T) {
	files := map[string]string{"three.yaml": threeReplicas}
	for _, policy := range []string{"report", "block"} {
		files[policy+".yaml"] = fmt.Sprintf(policyProfile, policy)
	}
	policies := prepare(t, files, "run", "--provider=report.yaml", "--provider=block.yaml", "endpoint/*").start()
	replicas := prepare(t, files, "run", "--provider=vsphere-sim", "three.yaml").start()
	policies.expectExit(0)
	replicas.expectExit(0)

	reported := policies.result("endpoint/deleted", "report")
	stayedDown := len(reported.Outages) == 1 && !reported.Outages[0].Recovered
	if reported.Measurements[0].Invariant != chaos.Visible || !stayedDown {
		t.Error(report.Details(reported))
	}
	if blocked := policies.result("endpoint/deleted", "block"); len(blocked.Faults) != 1 || len(blocked.Outages) != 0 {
		t.Error(report.Details(blocked))
	}
}
