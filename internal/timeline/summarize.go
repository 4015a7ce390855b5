package timeline

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// deleteHookInfix is in the annotation of each pre-drain and pre-terminate hook.
const deleteHookInfix = ".delete.hook.machine.cluster.x-k8s.io"

// Summarize reads an object on either contract.
func Summarize(u *unstructured.Unstructured) Object {
	_, inControlPlane := u.GetLabels()[kube.ControlPlaneLabel]
	_, hasPausedAnnotation := u.GetAnnotations()[kube.PausedAnnotation]
	_, forMove := u.GetAnnotations()[kube.MoveAnnotation]
	revision, _ := strconv.ParseInt(u.GetResourceVersion(), 10, 64)
	o := Object{
		Ref: Ref{
			Group: u.GroupVersionKind().Group,
			Kind:  u.GetKind(),
			Name:  u.GetName(),
			UID:   string(u.GetUID()),
		},
		Namespace:      u.GetNamespace(),
		Revision:       revision,
		Generation:     u.GetGeneration(),
		Cluster:        u.GetLabels()[kube.ClusterNameLabel],
		Owners:         ownersOf(u),
		Finalizers:     u.GetFinalizers(),
		Hooks:          hooksOf(u),
		Conditions:     conditionsOf(u),
		Infrastructure: RefAt(u, "spec", "infrastructureRef"),
		ControlPlane:   RefAt(u, "spec", "controlPlaneRef"),
		Endpoint:       endpointOf(u),
		Node:           kube.String(u, "status", "nodeRef", "name"),
		InControlPlane: inControlPlane,
		Provisioned:    isProvisioned(u),
		Paused:         hasPausedAnnotation || kube.Bool(u, "spec", "paused"),
		Deleting:       u.GetDeletionTimestamp() != nil,
		ForMove:        forMove,
		Stale:          isStale(u),
	}
	if strings.HasSuffix(o.Group, kube.CoreGroup) {
		o.Version = cmp.Or(kube.String(u, "spec", "version"), kube.String(u, "spec", "template", "spec", "version"))
		o.Running = kube.String(u, "status", "version")
	}
	_, hasMachineTemplate, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "machineTemplate")
	if hasMachineTemplate || o.Is("MachineDeployment") {
		o.Machines = replicasOf(u)
	}
	if o.Is("MachinePool") {
		// A pool need have no Machines, so its Nodes are counted.
		nodes, _, _ := unstructured.NestedSlice(u.Object, "status", "nodeRefs")
		o.Provisioned = len(nodes) >= replicasOf(u)
	}
	if o.Is("Cluster") {
		o.Cluster = o.Name
	}
	return o
}

func ownersOf(u *unstructured.Unstructured) []Ref {
	var owners []Ref
	for _, owner := range u.GetOwnerReferences() {
		gvk := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		owners = append(owners, Ref{Group: gvk.Group, Kind: gvk.Kind, Name: owner.Name, UID: string(owner.UID)})
	}
	return owners
}

func hooksOf(u *unstructured.Unstructured) []string {
	var hooks []string
	for key := range u.GetAnnotations() {
		if strings.Contains(key, deleteHookInfix) {
			hooks = append(hooks, key)
		}
	}
	slices.Sort(hooks)
	return hooks
}

func conditionsOf(u *unstructured.Unstructured) []Condition {
	var conditions []Condition
	for _, c := range kube.Conditions(u) {
		condition := Condition{Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: c.Message}
		conditions = append(conditions, condition)
	}
	return conditions
}

// RefAt reads a reference, which has an apiGroup in v1beta2 and an apiVersion in v1beta1.
func RefAt(u *unstructured.Unstructured, path ...string) Ref {
	get := func(key string) string { return kube.String(u, append(slices.Clip(path), key)...) }
	gvk := schema.FromAPIVersionAndKind(get("apiVersion"), get("kind"))
	return Ref{Group: cmp.Or(get("apiGroup"), gvk.Group), Kind: gvk.Kind, Name: get("name")}
}

func endpointOf(u *unstructured.Unstructured) string {
	host := kube.EndpointHost(u)
	if host == "" {
		return ""
	}
	port, _, _ := unstructured.NestedInt64(u.Object, "spec", "controlPlaneEndpoint", "port")
	return net.JoinHostPort(host, strconv.FormatInt(port, 10))
}

func replicasOf(u *unstructured.Unstructured) int {
	replicas, _, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
	return int(replicas)
}

func isProvisioned(u *unstructured.Unstructured) bool {
	for _, field := range []string{"provisioned", "infrastructureProvisioned", "controlPlaneInitialized"} {
		if kube.Bool(u, "status", "initialization", field) {
			return true
		}
	}
	// These are the fields of v1beta1.
	return kube.Bool(u, "status", "ready") || kube.Bool(u, "status", "infrastructureReady")
}

func isStale(u *unstructured.Unstructured) bool {
	observed, reported, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
	// The topology has a controller of its own, which hands a Cluster's spec on to its other objects.
	topology := meta.FindStatusCondition(kube.Conditions(u), "TopologyReconciled")
	if topology != nil && topology.ObservedGeneration > 0 {
		observed = min(observed, topology.ObservedGeneration)
	}
	// Cluster API writes the conditions first. If its manager dies before it writes observedGeneration, that stays
	// behind until something else changes, and a Machine that has just got its providerID has no change to come.
	isMachine := u.GroupVersionKind().Group == kube.CoreGroup && u.GetKind() == "Machine"
	ready := meta.FindStatusCondition(kube.Conditions(u), "Ready")
	if isMachine && ready != nil && ready.Status == metav1.ConditionTrue {
		observed = max(observed, ready.ObservedGeneration)
	}
	return reported && observed < u.GetGeneration()
}
