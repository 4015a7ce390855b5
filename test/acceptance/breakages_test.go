package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

// A breakage is what makes one expect step fail: a defect, a sabotage or, with neither, a known issue.
type breakage struct {
	defect   vspheresim.Defect
	sabotage *sabotage
	// The step's violation must have this reason, and this text in its object or message.
	reason, text string
}

var (
	heldCluster    = breakage{sabotage: &holdCluster, reason: "FinalizerHeld", text: saboteur}
	neverAvailable = breakage{sabotage: &gateAvailability, reason: "NotRecovered", text: sabotagedCondition}
	neverReplaced  = breakage{sabotage: &removeImage, reason: "NotRecovered", text: "Machine "}
	gatedLater     = breakage{sabotage: &gateLater, reason: "NotRecovered", text: sabotagedCondition}
	vmKept         = breakage{defect: vspheresim.ScaleDownKeepsVM, reason: "NotRecovered", text: "still has a resource"}
	oldKubelets    = breakage{defect: vspheresim.UpgradeKeepsImage, reason: "NotRecovered", text: "v1.35.0"}
	vmLostInMove   = breakage{defect: vspheresim.MoveDestroysVM, reason: "NotRecovered", text: "no resource for"}
	diskAttached   = breakage{defect: vspheresim.DiskBlocksDelete, reason: "FinalizerHeld", text: "is still attached"}
)

// breakages has a row for each expect step of the catalogue, under the name that expectations gives it.
var breakages = map[string]breakage{
	"cloud/lost-reply: recovers Cluster": neverAvailable,
	"cloud/outage: terminates":           heldCluster,
	"cloud/session-expired: terminates":  heldCluster,
	"cloud/vm-vanished: terminates": {
		defect: vspheresim.MissingVMBlocksDelete,
		reason: "FinalizerHeld",
		text:   "not found in vCenter",
	},
	"controller/restart: recovers Cluster": neverAvailable,
	"controller/restart: terminates":       heldCluster,
	"endpoint/deleted: recovers Endpoint": {
		defect: vspheresim.EndpointNotReconciled,
		reason: "NotRecovered",
		text:   "connection refused",
	},
	"endpoint/deleted-then-teardown: terminates": heldCluster,

	"infraref/bad-spec: terminates": {
		defect: vspheresim.BadSpecBlocksDelete,
		reason: "FinalizerHeld",
		text:   "no-such-image",
	},
	"infraref/delete-forbidden: visible InfraCluster": {
		reason: "NoCondition",
		text:   "VSphereCluster",
	},
	"infraref/delete-forbidden: terminates": heldCluster,
	"infraref/missing-object: terminates":   heldCluster,
	"infraref/stuck-finalizer: visible InfraCluster": {
		sabotage: &silenceCluster,
		reason:   "NoCondition",
		text:     "VSphereCluster",
	},
	"infraref/stuck-finalizer: terminates": heldCluster,
	"infraref/unknown-kind: terminates": {
		reason: "UnknownKind",
		text:   "Cluster",
	},
	"infraref/unknown-kind: terminates again": heldCluster,
	"leak/shared-configmap: terminates":       heldCluster,

	"node/control-plane-lost: recovers Endpoint": {
		sabotage: &loseBalancer,
		reason:   "NotRecovered",
		text:     "connection refused",
	},
	"node/control-plane-lost: recovers ControlPlaneMachine": neverReplaced,
	"node/hung-kubelet: recovers WorkerMachine":             neverReplaced,
	"node/hung-kubelet-pdb: visible WorkerMachine": {
		sabotage: &skipDrain,
		reason:   "NoCondition",
		text:     "Machine ",
	},
	"node/hung-kubelet-pdb: terminates WorkerMachine": {
		sabotage: &hookWorkers,
		reason:   "Hook",
		text:     "sabotage",
	},
	"node/worker-deleted: recovers WorkerMachine": {
		sabotage: &gateSuccessors,
		reason:   "NotRecovered",
		text:     "Machine ",
	},
	"node/hung-kubelet-teardown: terminates": heldCluster,

	"order/foreground: terminates": heldCluster,
	"order/infra-first: terminates": {
		defect: vspheresim.InfraDeletedEarly,
		reason: "InfraClusterGone",
		text:   "VSphereCluster",
	},
	"order/namespace: terminates": heldCluster,
	"order/orphaned-machine: terminates": {
		reason: "OwnerGone",
		text:   "MachineSet",
	},
	"order/whole-manifest: terminates": heldCluster,

	"controller/denied: recovers Cluster": gatedLater,
	"controller/denied: eventually InfraMachine": {
		sabotage: &orphanInfraMachine,
		reason:   "NeverTrue",
		text:     "-copy (metadata.ownerReferences is absent",
	},
	"controller/partitioned/management: recovers Cluster": gatedLater,
	"controller/partitioned/workload: recovers Cluster":   gatedLater,
	"controller/partitioned/cloud: recovers Cluster":      gatedLater,
	"controller/stopped: recovers Endpoint": {
		defect: vspheresim.EndpointNotReconciled,
		reason: "NotRecovered",
		text:   "connection refused",
	},

	"move/clean/plain: recovers Cluster":              vmLostInMove,
	"move/clean/plain: recovers Cluster again":        gatedLater,
	"move/clean/clusterclass: recovers Cluster":       vmLostInMove,
	"move/clean/clusterclass: recovers Cluster again": gatedLater,
	"move/deleted-meanwhile: recovers Cluster":        vmLostInMove,
	"move/restart: recovers Cluster":                  vmLostInMove,

	"scale/control-plane/plain: recovers Cluster":              gatedLater,
	"scale/control-plane/plain: recovers Cluster again":        vmKept,
	"scale/control-plane/clusterclass: recovers Cluster":       gatedLater,
	"scale/control-plane/clusterclass: recovers Cluster again": vmKept,
	"scale/deleted-meanwhile: terminates":                      heldCluster,
	"scale/workers/plain: recovers Cluster":                    gatedLater,
	"scale/workers/plain: recovers Cluster again":              vmKept,
	"scale/workers/clusterclass: recovers Cluster":             gatedLater,
	"scale/workers/clusterclass: recovers Cluster again":       vmKept,

	"secret/kubeconfig-deleted: eventually Secret/${CLUSTER_NAME}-kubeconfig": {
		sabotage: &pauseControlPlane,
		reason:   "NeverTrue",
		text:     "no object",
	},
	"secret/kubeconfig-deleted: recovers Cluster": gatedLater,
	"secret/lost-before-teardown: terminates": {
		defect: vspheresim.DeleteNeedsSecret,
		reason: "FinalizerHeld",
		text:   "reading the credentials",
	},

	"stale/machine-set: always MachineSet":  {sabotage: &copyMachineSet, reason: "NotAlwaysTrue", text: "-copy"},
	"stale/machine-set: recovers Cluster":   neverAvailable,
	"stale/machines/core: no-collateral":    {sabotage: &deleteSoon, reason: "DestroyedMeanwhile", text: "Template"},
	"stale/machines/core: recovers Cluster": gatedLater,
	"stale/machines/provider: no-collateral": {
		defect: vspheresim.TrustsStaleCache,
		reason: "DestroyedMeanwhile",
		text:   "VSphereMachine",
	},
	"stale/machines/provider: recovers Cluster": gatedLater,

	"upgrade/clean/plain: recovers Cluster":        oldKubelets,
	"upgrade/clean/clusterclass: recovers Cluster": oldKubelets,
	"upgrade/control-plane-lost: recovers Cluster": gatedLater,
	"upgrade/deleted-meanwhile: terminates":        heldCluster,
	"upgrade/hung-kubelet: recovers Cluster":       gatedLater,
	"upgrade/provider: recovers Cluster":           gatedLater,
	"upgrade/provider: recovers Cluster again":     gatedLater,

	"teardown/clean/plain: terminates":        heldCluster,
	"teardown/clean/clusterclass: terminates": heldCluster,
	"teardown/paused: no-collateral": {
		defect: vspheresim.DeletesWhilePaused,
		reason: "DestroyedMeanwhile",
		text:   "VirtualMachine",
	},
	"teardown/paused: terminates": heldCluster,

	"teardown/while-provisioning/accepted: terminates":                  heldCluster,
	"teardown/while-provisioning/infra-provisioned: terminates":         heldCluster,
	"teardown/while-provisioning/machine-created: terminates":           heldCluster,
	"teardown/while-provisioning/machine-provisioned: terminates":       heldCluster,
	"teardown/while-provisioning/control-plane-initialized: terminates": heldCluster,
	"teardown/while-provisioning/worker-provisioned: terminates":        heldCluster,
	"teardown/while-provisioning/slow-create: terminates":               heldCluster,

	"volume/broken-csi: terminates":                 diskAttached,
	"volume/cluster-delete: terminates":             diskAttached,
	"volume/hung-kubelet: terminates WorkerMachine": diskAttached,
	"volume/hung-kubelet: recovers WorkerMachine":   neverReplaced,
}

// expectations names each expect step of the catalogue, and gives its scenario as far as that step.
func expectations(t *testing.T) map[string]chaos.Scenario {
	t.Helper()
	provider, err := framework.LoadProvider(vspheresim.Provider)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := framework.Select(framework.Options{Providers: []*framework.Provider{provider}})
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]chaos.Scenario{}
	for _, c := range cases {
		for i, step := range c.Scenario.Steps {
			if step.Expect == "" {
				continue
			}
			name := strings.TrimSpace(fmt.Sprintf("%s: %s %s", c.Scenario.Name, step.Expect, step.Of))
			for found[name].Name != "" {
				name += " again"
			}
			shortened := c.Scenario
			shortened.Steps = c.Scenario.Steps[:i+1]
			found[name] = shortened
		}
	}
	return found
}

func TestEveryExpectHasABreakage(t *testing.T) {
	catalogue := expectations(t)
	for name := range catalogue {
		if _, listed := breakages[name]; !listed {
			t.Errorf("nothing shows that %q can fail: add a row to breakages", name)
		}
	}
	for name := range breakages {
		if _, exists := catalogue[name]; !exists {
			t.Errorf("the catalogue has no %q: remove its row from breakages", name)
		}
	}
}
