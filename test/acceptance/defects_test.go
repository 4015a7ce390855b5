//go:build e2e && linux

package acceptance

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/report"
)

// A symptom is the violation by which a defect is known.
type symptom struct {
	breaks chaos.Invariant
	// reason is left out where root names the cause more finely.
	reason string
	// pattern is looked for in the violation's object and message.
	// It shows that the invariant broke for the defect's own reason.
	pattern string
	// root is the cause that the diagnosis of a hang must name, and no other.
	root rootCause
	// on is the suite's result that must have the violation, where nothing ties it to a scenario.
	on string
}

type rootCause struct{ kind, reason, text string }

// A defectRun is one `capsize run`, with defects that do not hide each other.
type defectRun struct {
	scenarios []string
	symptoms  map[vspheresim.Defect]symptom
	// alone keeps the other runs off the machine meanwhile.
	alone bool
}

var defectRuns = map[string]defectRun{
	"endpoint-not-reconciled": {
		scenarios: []string{"endpoint/deleted"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.EndpointNotReconciled: {
				breaks:  chaos.Recovers,
				pattern: "connection refused",
				root:    rootCause{kind: "VSphereCluster", reason: "LossUnnoticed", text: "has left the inventory"},
			},
		},
	},
	"endpoint-new-address": {
		scenarios: []string{"endpoint/deleted"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.EndpointNewAddress: {
				breaks:  chaos.SameEndpoint,
				reason:  "AddressChanged",
				pattern: `address changed from 127\.`,
			},
		},
	},
	// Its hang begins late in the bound, after a wait for the volume, so on a busy machine it reads as starvation.
	"disk-blocks-delete": {
		alone:     true,
		scenarios: []string{"volume/hung-kubelet", "volume/broken-csi", "volume/cluster-delete"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.DiskBlocksDelete: {
				breaks:  chaos.Terminates,
				pattern: "is still attached",
				root:    rootCause{kind: "VirtualMachine", reason: "ControllerError", text: "is still attached"},
			},
		},
	},
	"replaced-machine": {
		scenarios: []string{"volume/hung-kubelet"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.DiskDestroyed: {
				breaks:  chaos.NoCollateral,
				reason:  "UserDataDestroyed",
				pattern: "held a user's data",
			},
			vspheresim.NodeLeak: {
				breaks:  chaos.NoLeak,
				reason:  "NodeLeft",
				pattern: `Node c-\w+-md-`,
			},
		},
	},
	"shared-objects": {
		scenarios: []string{"leak/shared-configmap"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.ConfigMapLeak: entryLeft(
				`ConfigMap vsphere-sim-system/service-accounts .*system\.serviceaccount\.`,
			),
			vspheresim.StatusEntryLeak: entryLeft(`Ingress vsphere-sim-system/gateway .*status\.loadBalancer`),
			vspheresim.ListItemLeak:    entryLeft(`RoleBinding vsphere-sim-system/image-readers .*subjects`),
			vspheresim.StringItemLeak:  entryLeft(`ConfigMap vsphere-sim-system/proxy .*no_proxy`),
			vspheresim.UIDKeyLeak:      entryLeft(`ConfigMap vsphere-sim-system/quota .*[0-9a-f]{8}-[0-9a-f]{4}-`),
			vspheresim.AddressKeyLeak:  entryLeft(`ConfigMap vsphere-sim-system/address-pool .*127\.64\.`),
			vspheresim.AnonymousObjectLeak: {
				breaks:  chaos.NoLeak,
				reason:  "ObjectLeft",
				pattern: "ConfigMap vsphere-sim-system/firewall-",
				on:      "suite/leftovers",
			},
		},
	},
	"infra-deleted-early": {
		scenarios: []string{"order/infra-first"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.InfraDeletedEarly: {
				breaks:  chaos.Terminates,
				pattern: "its infrastructure cluster, VSphereCluster",
				root:    rootCause{kind: "VSphereMachine", reason: "InfraClusterGone", text: "VSphereCluster"},
			},
		},
	},
	// No other leak may be here. It would keep the search going until the late object had come.
	"untidy-teardown": {
		scenarios: []string{"order/infra-first"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.EndpointRemovedEarly: {
				breaks:  chaos.Order,
				reason:  "EndpointWentFirst",
				pattern: "stopped answering",
			},
			vspheresim.LateObjectLeak: {
				breaks:  chaos.NoLeak,
				reason:  "ObjectLeft",
				pattern: "ConfigMap vsphere-sim-system/usage-c-",
			},
			vspheresim.PanicOnDelete: {
				breaks:  chaos.NoCrash,
				reason:  "Panicked",
				pattern: "vsphere-sim-controller-manager.*nil pointer",
			},
			vspheresim.ExitOnDelete: {
				breaks:  chaos.NoCrash,
				reason:  "Exited",
				pattern: "vsphere-sim-controller-manager",
			},
		},
	},
	"paused-cluster": {
		scenarios: []string{"teardown/paused"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.WritesWhilePaused: {
				breaks:  chaos.NoCollateral,
				reason:  "ActedWhilePaused",
				pattern: `VirtualMachine \S+-cp-.*overdue`,
			},
			vspheresim.DeletesWhilePaused: {
				breaks:  chaos.NoCollateral,
				reason:  "DestroyedMeanwhile",
				pattern: `VirtualMachine \S+-md-`,
			},
			vspheresim.EditsOtherClusters: {
				breaks:  chaos.NoCollateral,
				reason:  "BystanderChanged",
				pattern: "VirtualMachineService bystander-.*draining",
			},
			vspheresim.HotLoop: {
				breaks:  chaos.Settles,
				reason:  "Restless",
				pattern: "VSphereCluster .*Synced",
			},
			vspheresim.FlappingCondition: {
				breaks:  chaos.Settles,
				reason:  "Restless",
				pattern: "VSphereMachine .*GuestHeartbeat",
			},
		},
	},
	"vm-leak": {
		scenarios: []string{"teardown/while-provisioning/slow-create"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.VMLeak: {
				breaks:  chaos.NoLeak,
				reason:  "ResourceLeft",
				pattern: "VM c-",
			},
		},
	},
	"bad-spec-blocks-delete": {
		scenarios: []string{"infraref/bad-spec"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.BadSpecBlocksDelete: {
				breaks:  chaos.Terminates,
				pattern: "no-such-image",
				root:    rootCause{kind: "VirtualMachine", reason: "ControllerError", text: "no-such-image"},
			},
		},
	},
	"duplicate-vm": {
		scenarios: []string{"cloud/lost-reply"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.DuplicateVM: {
				breaks:  chaos.AtMostOne,
				reason:  "Duplicate",
				pattern: "backed by both",
			},
		},
	},
	"missing-vm-blocks-delete": {
		scenarios: []string{"cloud/vm-vanished"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.MissingVMBlocksDelete: {
				breaks:  chaos.Terminates,
				pattern: "not found in vCenter",
				root:    rootCause{kind: "VirtualMachine", reason: "ControllerError", text: "not found in vCenter"},
			},
		},
	},
}

func entryLeft(pattern string) symptom {
	return symptom{breaks: chaos.NoLeak, reason: "EntryLeft", pattern: pattern}
}

func TestDefects(t *testing.T) {
	tested := vspheresim.DefectSet{vspheresim.HoldsAnonymousObject}
	tested = slices.AppendSeq(tested, maps.Keys(hiddenDefects))
	for _, run := range lifeDefectRuns {
		tested = slices.AppendSeq(tested, maps.Keys(run.symptoms))
	}
	for _, name := range slices.Sorted(maps.Keys(defectRuns)) {
		run := defectRuns[name]
		tested = slices.AppendSeq(tested, maps.Keys(run.symptoms))
		t.Run(name, run.test)
	}
	t.Run(string(vspheresim.HoldsAnonymousObject), testWhatIsRightlyHeld)
	for _, defect := range vspheresim.Defects() {
		if !tested.Has(defect) {
			t.Errorf("no run has the defect %s", defect)
		}
	}
}

func (run defectRun) test(t *testing.T) {
	if !run.alone {
		t.Parallel()
	}
	defects := vspheresim.DefectSet(slices.Sorted(maps.Keys(run.symptoms)))
	args := []string{"run", "--provider=vsphere-sim", "--defect=" + defects.String()}
	r := prepare(t, nil, append(args, run.scenarios...)...).start()
	r.expectExit(1)
	for _, result := range r.report().Results {
		t.Log(report.Details(result))
	}
	for _, defect := range defects {
		want := run.symptoms[defect]
		names := run.scenarios
		if want.on != "" {
			names = []string{want.on}
		}
		for _, name := range names {
			result := r.result(name)
			if result.Verdict != framework.Fail || !slices.ContainsFunc(result.Violations, want.fits) {
				t.Errorf("%s: want %s to fail with %s", defect, name, want)
				continue
			}
			if want.root != (rootCause{}) {
				expectRoot(t, hang(result.Diagnosis), want.root.kind, want.root.reason, want.root.text)
			}
		}
	}
}

func (s symptom) fits(v framework.Violation) bool {
	if v.Invariant != s.breaks {
		return false
	}
	if s.reason != "" && v.Reason != s.reason {
		return false
	}
	return regexp.MustCompile(s.pattern).MatchString(v.Object + " " + v.Message)
}

func (s symptom) String() string {
	return fmt.Sprintf("%s %s, matching %q", s.breaks, s.reason, s.pattern)
}

// The bystander lives to the end of the run, and so does the object that it holds.
func testWhatIsRightlyHeld(t *testing.T) {
	t.Parallel()
	defect := "--defect=" + string(vspheresim.HoldsAnonymousObject)
	r := prepare(t, nil, "run", "--provider=vsphere-sim", defect, "teardown/clean/plain").start()
	r.expectExit(0)
	for _, result := range r.report().Results {
		if result.Verdict != framework.Pass {
			t.Error(report.Details(result))
		}
	}
}
