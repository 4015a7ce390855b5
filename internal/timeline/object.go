package timeline

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// An Object is the part of a Kubernetes object that the contract speaks of.
// It has no field that could hold a Secret's data.
type Object struct {
	Ref
	Namespace string `json:"namespace,omitempty"`
	// Revision orders changes across kinds, which arrival times do not.
	Revision   int64       `json:"revision,omitempty"`
	Generation int64       `json:"generation,omitempty"`
	Cluster    string      `json:"cluster,omitempty"`
	Owners     []Ref       `json:"owners,omitempty"`
	Finalizers []string    `json:"finalizers,omitempty"`
	Hooks      []string    `json:"hooks,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`

	Infrastructure Ref    `json:"infrastructure,omitzero"`
	ControlPlane   Ref    `json:"controlPlane,omitzero"`
	Endpoint       string `json:"endpoint,omitempty"`
	Node           string `json:"node,omitempty"`
	// Machines is how many Machines the object asks for.
	Machines int `json:"machines,omitempty"`

	InControlPlane bool `json:"inControlPlane,omitempty"`
	Provisioned    bool `json:"provisioned,omitempty"`
	Paused         bool `json:"paused,omitempty"`
	Deleting       bool `json:"deleting,omitempty"`
	Gone           bool `json:"gone,omitempty"`
	// Stale means that its status is about an earlier generation.
	Stale bool `json:"stale,omitempty"`
}

// A Ref names an object within a namespace. References by contract have no UID.
type Ref struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	UID   string `json:"uid,omitempty"`
}

// A Condition is a status condition without its times.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

func (c Condition) String() string {
	text := c.Type + "=" + c.Status + "/" + c.Reason
	if c.Message != "" {
		text += " " + strconv.Quote(c.Message)
	}
	return text
}

// Abnormal reports whether the condition says that all is not well.
func (c Condition) Abnormal() bool {
	trueIsBad := []string{"Deleting", "Paused", "Remediating", "RollingOut", "ScalingUp", "ScalingDown", "Updating"}
	if slices.Contains(trueIsBad, c.Type) {
		return c.Status == "True"
	}
	return c.Status != "True"
}

func (o *Object) String() string { return kube.Describe(o.Kind, o.Namespace, o.Name) }

// Is reports whether the object is of one of Cluster API's own kinds.
func (o *Object) Is(kind string) bool { return o.Group == kube.CoreGroup && o.Kind == kind }

// Condition returns the condition of a type, or a zero one.
func (o *Object) Condition(conditionType string) Condition {
	for _, c := range o.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// Leaving reports whether the object is being deleted or is gone.
func (o *Object) Leaving() bool { return o.Deleting || o.Gone }

// Summarize reads an object on either contract.
func Summarize(u *unstructured.Unstructured) Object {
	o := Object{
		Ref:            Ref{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Name: u.GetName(), UID: string(u.GetUID())},
		Namespace:      u.GetNamespace(),
		Generation:     u.GetGeneration(),
		Cluster:        u.GetLabels()[kube.ClusterNameLabel],
		Finalizers:     u.GetFinalizers(),
		Deleting:       u.GetDeletionTimestamp() != nil,
		Infrastructure: contractRef(u, "infrastructureRef"),
		ControlPlane:   contractRef(u, "controlPlaneRef"),
		Node:           kube.String(u, "status", "nodeRef", "name"),
		Paused:         kube.Bool(u, "spec", "paused"),
	}
	o.Revision, _ = strconv.ParseInt(u.GetResourceVersion(), 10, 64)
	observed, reported, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
	o.Stale = reported && observed < o.Generation
	_, o.InControlPlane = u.GetLabels()[kube.ControlPlaneLabel]
	for _, owner := range u.GetOwnerReferences() {
		o.Owners = append(o.Owners, Ref{Group: group(owner.APIVersion), Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID)})
	}
	for key := range u.GetAnnotations() {
		o.Paused = o.Paused || key == kube.PausedAnnotation
		if strings.Contains(key, ".delete.hook.machine.cluster.x-k8s.io") {
			o.Hooks = append(o.Hooks, key)
		}
	}
	slices.Sort(o.Hooks)
	for _, c := range kube.Conditions(u) {
		o.Conditions = append(o.Conditions, Condition{Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: c.Message})
	}
	if host := kube.String(u, "spec", "controlPlaneEndpoint", "host"); host != "" {
		port, _, _ := unstructured.NestedInt64(u.Object, "spec", "controlPlaneEndpoint", "port")
		o.Endpoint = net.JoinHostPort(host, strconv.FormatInt(port, 10))
	}
	if _, hasMachines, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "machineTemplate"); hasMachines || o.Is("MachineDeployment") {
		replicas, _, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
		o.Machines = int(replicas)
	}
	for _, field := range []string{"provisioned", "infrastructureProvisioned", "controlPlaneInitialized"} {
		o.Provisioned = o.Provisioned || kube.Bool(u, "status", "initialization", field)
	}
	o.Provisioned = o.Provisioned || kube.Bool(u, "status", "ready") || kube.Bool(u, "status", "infrastructureReady")
	if o.Is("MachinePool") {
		// A pool need have no Machines, so its Nodes are counted.
		replicas, _, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
		nodes, _, _ := unstructured.NestedSlice(u.Object, "status", "nodeRefs")
		o.Provisioned = len(nodes) >= int(replicas)
	}
	if o.Is("Cluster") {
		o.Cluster = o.Name
	}
	return o
}

func contractRef(u *unstructured.Unstructured, field string) Ref {
	return Ref{
		Group: cmp.Or(kube.String(u, "spec", field, "apiGroup"), group(kube.String(u, "spec", field, "apiVersion"))),
		Kind:  kube.String(u, "spec", field, "kind"),
		Name:  kube.String(u, "spec", field, "name"),
	}
}

func group(apiVersion string) string {
	if name, _, found := strings.Cut(apiVersion, "/"); found {
		return name
	}
	return ""
}
