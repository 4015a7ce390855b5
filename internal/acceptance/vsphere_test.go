//go:build e2e && linux

package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sim"
)

// Each defect has a management cluster of its own, as with `capsize run --defect`.
func TestDefects(t *testing.T) {
	// The text shows that the invariant broke for the defect's own reason.
	table := map[sim.Defect]struct {
		scenarios []string
		breaks    chaos.Invariant
		text      string
	}{
		sim.EndpointNotReconciled: {[]string{"endpoint/deleted"}, chaos.Recovers, "connection refused"},
		sim.EndpointNewAddress:    {[]string{"endpoint/deleted"}, chaos.SameEndpoint, "address changed from 127."},
		sim.DiskBlocksDelete:      {[]string{"volume/hung-kubelet", "volume/broken-csi", "volume/cluster-delete"}, chaos.Terminates, "is still attached"},
		sim.DiskDestroyed:         {[]string{"volume/hung-kubelet"}, chaos.NoCollateral, "held a user's data"},
		sim.ConfigMapLeak:         {[]string{"leak/shared-configmap"}, chaos.NoLeak, "ConfigMap vsphere-sim-system/service-accounts still has the keys system.serviceaccount."},
		sim.InfraDeletedEarly:     {[]string{"order/infra-first"}, chaos.Terminates, "its infrastructure cluster, VSphereCluster"},
		sim.EndpointRemovedEarly:  {[]string{"order/infra-first"}, chaos.Order, "stopped answering"},
		sim.VMLeak:                {[]string{"teardown/while-provisioning/slow-create"}, chaos.NoLeak, "VM c-"},
		sim.BadSpecBlocksDelete:   {[]string{"infraref/bad-spec"}, chaos.Terminates, "no-such-image"},
		sim.DuplicateVM:           {[]string{"cloud/lost-reply"}, chaos.AtMostOne, "backed by both"},
		sim.MissingVMBlocksDelete: {[]string{"cloud/vm-vanished"}, chaos.Terminates, "not found in vCenter"},
	}
	// The root cause that the diagnosis of each hang must name, and no other.
	roots := map[sim.Defect]struct{ kind, reason, text string }{
		sim.EndpointNotReconciled: {"VSphereCluster", "LossUnnoticed", "has left the inventory"},
		sim.DiskBlocksDelete:      {"VirtualMachine", "ControllerError", "is still attached"},
		sim.InfraDeletedEarly:     {"VSphereMachine", "InfraClusterGone", "VSphereCluster"},
		sim.BadSpecBlocksDelete:   {"VirtualMachine", "ControllerError", "no-such-image"},
		sim.MissingVMBlocksDelete: {"VirtualMachine", "ControllerError", "not found in vCenter"},
	}
	for _, defect := range sim.Defects() {
		if _, explored := hiddenDefects[defect]; explored {
			continue
		}
		t.Run(string(defect), func(t *testing.T) {
			// Its hang begins late in the bound, after a wait for the volume, so on a busy machine it reads as starvation.
			if defect != sim.DiskBlocksDelete {
				t.Parallel()
			}
			row, ok := table[defect]
			if !ok {
				t.Fatal("no scenario is listed for it")
			}
			r := prepare(t, nil, append([]string{"run", "--provider=vsphere-sim", "--defect=" + string(defect)}, row.scenarios...)...).start()
			r.expectExit(1)
			for _, scenario := range row.scenarios {
				result := r.result(scenario)
				if result.Verdict != framework.Fail || !slices.ContainsFunc(result.Violations, func(v framework.Violation) bool {
					return v.Invariant == row.breaks && strings.Contains(v.Message, row.text)
				}) {
					t.Errorf("want %s to break with %q", row.breaks, row.text)
				}
				t.Log(report.Details(result))
				if root, hangs := roots[defect]; hangs || row.breaks == chaos.Terminates {
					expectRoot(t, hang(result.Diagnosis), root.kind, root.reason, root.text)
				}
			}
		})
	}
}

func (r *runner) result(scenario string, provider ...string) framework.Result {
	r.Helper()
	for _, result := range r.report().Results {
		if result.Scenario == scenario && (len(provider) == 0 || result.Provider == provider[0]) {
			return result
		}
	}
	r.Fatalf("%s has no result", scenario)
	return framework.Result{}
}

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

func TestTheStandInsOtherWays(t *testing.T) {
	files := map[string]string{"three.yaml": threeReplicas}
	for _, policy := range []string{"report", "block"} {
		files[policy+".yaml"] = fmt.Sprintf("{formatVersion: 1, kind: Profile, name: %s, base: vsphere-sim, endpointPolicy: %[1]s}", policy)
	}
	policies := prepare(t, files, "run", "--provider=report.yaml", "--provider=block.yaml", "endpoint/*").start()
	replicas := prepare(t, files, "run", "--provider=vsphere-sim", "three.yaml").start()
	policies.expectExit(0)
	replicas.expectExit(0)

	reported := policies.result("endpoint/deleted", "report")
	if reported.Measurements[0].Invariant != chaos.Visible || len(reported.Outages) != 1 || reported.Outages[0].Recovered {
		t.Error(report.Details(reported))
	}
	if blocked := policies.result("endpoint/deleted", "block"); len(blocked.Faults) != 1 || len(blocked.Outages) != 0 {
		t.Error(report.Details(blocked))
	}
}
