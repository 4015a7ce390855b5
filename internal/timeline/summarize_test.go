package timeline_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.ToJSON([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	var u unstructured.Unstructured
	if err := u.UnmarshalJSON(data); err != nil {
		t.Fatal(err)
	}
	return &u
}

func TestAClusterReadsTheSameOnBothContracts(t *testing.T) {
	want := timeline.Object{
		Ref:            timelinetest.Core("Cluster", "c"),
		Cluster:        "c",
		Revision:       7,
		Infrastructure: timeline.Ref{Group: "example.com", Kind: "DevCluster", Name: "infra"},
		Endpoint:       "[::1]:6443",
		Provisioned:    true,
		Conditions:     []timeline.Condition{{Type: "Available", Status: "True"}},
	}
	equal(t, "v1beta1", timeline.Summarize(parse(t, `
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: c, uid: c, resourceVersion: "7"}
spec:
  infrastructureRef: {apiVersion: example.com/v1, kind: DevCluster, name: infra}
  controlPlaneEndpoint: {host: "::1", port: 6443}
status:
  infrastructureReady: true
  v1beta2: {conditions: [{type: Available, status: "True"}]}`)), want)
	equal(t, "v1beta2", timeline.Summarize(parse(t, `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c, uid: c, resourceVersion: "7"}
spec:
  infrastructureRef: {apiGroup: example.com, kind: DevCluster, name: infra}
  controlPlaneEndpoint: {host: "::1", port: 6443}
status:
  initialization: {infrastructureProvisioned: true}
  conditions: [{type: Available, status: "True"}]`)), want)
}

func TestAMachinesMetadataIsSummarized(t *testing.T) {
	got := timeline.Summarize(parse(t, `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: m
  uid: m
  generation: 2
  deletionTimestamp: "2026-01-01T00:00:00Z"
  finalizers: [example.com/f]
  labels: {cluster.x-k8s.io/cluster-name: c, cluster.x-k8s.io/control-plane: ""}
  annotations: {cluster.x-k8s.io/paused: "", pre-drain.delete.hook.machine.cluster.x-k8s.io/x: ""}
  ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: set, uid: set}
    - {apiVersion: v1, kind: Secret, name: s, uid: s}
status: {observedGeneration: 1, nodeRef: {name: node}}`))
	equal(t, "the summary", got, timeline.Object{
		Ref:            timelinetest.Core("Machine", "m"),
		Generation:     2,
		Cluster:        "c",
		Owners:         []timeline.Ref{timelinetest.Core("MachineSet", "set"), {Kind: "Secret", Name: "s", UID: "s"}},
		Finalizers:     []string{"example.com/f"},
		Hooks:          []string{"pre-drain.delete.hook.machine.cluster.x-k8s.io/x"},
		Node:           "node",
		InControlPlane: true,
		Paused:         true,
		Deleting:       true,
		Stale:          true,
	})
}

func TestReplicasAreMachinesButForAPool(t *testing.T) {
	summarize := func(kind, rest string) timeline.Object {
		return timeline.Summarize(parse(t, "apiVersion: cluster.x-k8s.io/v1beta2\nkind: "+kind+"\n"+rest))
	}
	equal(t, "a deployment", summarize("MachineDeployment", "spec: {replicas: 2}").Machines, 2)
	equal(t, "a control plane", summarize("AnyControlPlane", "spec: {replicas: 3, machineTemplate: {}}").Machines, 3)
	equal(t, "a set, which its deployment counts", summarize("MachineSet", "spec: {replicas: 2}").Machines, 0)
	const oneNode = "\nstatus: {ready: true, nodeRefs: [{name: a}]}"
	equal(t, "a full pool", summarize("MachinePool", "spec: {replicas: 1}"+oneNode).Provisioned, true)
	equal(t, "a short pool", summarize("MachinePool", "spec: {replicas: 2}"+oneNode).Provisioned, false)
}

func TestOnlyAMachinesCurrentReadyConditionMakesUpForItsObservedGeneration(t *testing.T) {
	const core, controlPlanes = "cluster.x-k8s.io", "controlplane.cluster.x-k8s.io"
	for name, c := range map[string]struct {
		group, kind, condition string
		stale                  bool
	}{
		"ready now":         {core, "Machine", `{type: Ready, status: "True", observedGeneration: 3}`, false},
		"ready before":      {core, "Machine", `{type: Ready, status: "True", observedGeneration: 2}`, true},
		"no generation":     {core, "Machine", `{type: Ready, status: "True"}`, true},
		"not ready":         {core, "Machine", `{type: Ready, status: "False", observedGeneration: 3}`, true},
		"another condition": {core, "Machine", `{type: UpToDate, status: "True", observedGeneration: 3}`, true},
		"a control plane":   {controlPlanes, "Hosted", `{type: Ready, status: "True", observedGeneration: 3}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			o := timeline.Summarize(parse(t, fmt.Sprintf(`
apiVersion: %s/v1beta2
kind: %s
metadata: {generation: 3}
status: {observedGeneration: 2, conditions: [%s]}`, c.group, c.kind, c.condition)))
			if o.Stale != c.stale {
				t.Errorf("Stale is %t, want %t", o.Stale, c.stale)
			}
		})
	}
}
