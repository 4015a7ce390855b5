package runnertest

import (
	"encoding/base64"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// The simulated controllers take these times.
const (
	ProvisionTime = 10 * time.Second
	DeleteTime    = 5 * time.Second
)

const (
	reconcileEvery     = 250 * time.Millisecond
	finalizer          = "test.cluster.x-k8s.io/controller"
	namespaceFinalizer = "test.cluster.x-k8s.io/namespace"
	endpointPort       = 6443
)

// kubeconfig needs no address: the runner takes that from the Cluster.
const kubeconfig = `{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "https://unused", insecure-skip-tls-verify: true}}]}`

// reconcile is one pass of Kubernetes, Cluster API and a provider, reduced to what the runner can see of them.
func (m *Management) reconcile() {
	for _, namespace := range m.List("Namespace", "") {
		if namespace.GetDeletionTimestamp() != nil {
			m.emptyNamespace(namespace)
		}
	}
	for _, cluster := range m.List("Cluster", "") {
		switch {
		case kube.Bool(cluster, "spec", "paused"):
		case cluster.GetDeletionTimestamp() != nil:
			m.deleteCluster(cluster)
		default:
			m.provisionCluster(cluster)
		}
	}
	if m.Reconcile != nil {
		m.Reconcile()
	}
}

func (m *Management) emptyNamespace(namespace *unstructured.Unstructured) {
	objects := m.List("", namespace.GetName())
	for _, o := range objects {
		m.Delete(o)
	}
	if len(objects) == 0 {
		m.Edit(namespace, func(o *unstructured.Unstructured) { o.SetFinalizers(nil) })
	}
}

func (m *Management) provisionCluster(cluster *unstructured.Unstructured) {
	m.Edit(cluster, func(o *unstructured.Unstructured) {
		if controllerutil.AddFinalizer(o, finalizer) {
			set(o, "Provisioning", "status", "phase")
			m.noticed[o.GetUID()] = time.Now()
		}
	})
	for _, healthCheck := range m.List("MachineHealthCheck", cluster.GetNamespace()) {
		m.Edit(healthCheck, func(o *unstructured.Unstructured) { adopt(cluster, o) })
	}
	if found := m.adoptInfrastructure(cluster); !found {
		return
	}
	// As in a real cluster, the parts come well before it is ready.
	age := time.Since(m.noticed[cluster.GetUID()])
	if age >= ProvisionTime/2 && kube.String(cluster, "status", "phase") != "Provisioned" {
		m.createParts(cluster)
	}
	if age < ProvisionTime {
		return
	}
	m.Edit(cluster, func(o *unstructured.Unstructured) { setTrue(o, "Available") })
	for _, machine := range m.partsOf(cluster, "Machine") {
		if machine.GetDeletionTimestamp() != nil {
			m.replaceMachine(cluster, machine)
		}
	}
}

func (m *Management) adoptInfrastructure(cluster *unstructured.Unstructured) (found bool) {
	kind := kube.String(cluster, "spec", "infrastructureRef", "kind")
	name := kube.String(cluster, "spec", "infrastructureRef", "name")
	infra := m.Get(kind, cluster.GetNamespace(), name)
	if infra == nil {
		return false
	}
	m.Edit(infra, func(o *unstructured.Unstructured) { adopt(cluster, o) })
	return true
}

func (m *Management) createParts(cluster *unstructured.Unstructured) {
	for _, deployment := range m.partsOf(cluster, "MachineDeployment") {
		m.Edit(deployment, func(o *unstructured.Unstructured) { adopt(cluster, o) })
	}
	m.Create(newPart(cluster, coreAPI, "MachineSet", cluster.GetName()))
	m.createMachine(cluster, cluster.GetName()+"-control-plane", true)
	m.createMachine(cluster, cluster.GetName()+"-worker", false)
	secret := newPart(cluster, "v1", "Secret", cluster.GetName()+"-kubeconfig")
	set(secret, base64.StdEncoding.EncodeToString([]byte(kubeconfig)), "data", "value")
	m.Create(secret)
	m.Cloud.Add(chaos.Resource{Kind: LoadBalancer, ID: cluster.GetName(), Cluster: cluster.GetName()})
	m.Edit(cluster, func(o *unstructured.Unstructured) {
		set(o, o.GetName(), "spec", "controlPlaneEndpoint", "host")
		set(o, int64(endpointPort), "spec", "controlPlaneEndpoint", "port")
		set(o, "Provisioned", "status", "phase")
	})
}

func (m *Management) createMachine(cluster *unstructured.Unstructured, name string, inControlPlane bool) {
	machine := newPart(cluster, coreAPI, "Machine", name)
	if inControlPlane {
		set(machine, "", "metadata", "labels", kube.ControlPlaneLabel)
	}
	ref := map[string]any{"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "TestMachine", "name": name}
	set(machine, ref, "spec", "infrastructureRef")
	set(machine, name, "status", "nodeRef", "name")
	set(machine, true, "status", "initialization", "infrastructureProvisioned")
	setTrue(machine, "Ready")
	m.Cloud.Add(chaos.Resource{Kind: VM, ID: name, Cluster: cluster.GetName(), Machine: name})
	m.Workload.Create(NewObject("v1", "Node", "", name))
	m.Create(newPart(cluster, infraAPI, "TestMachine", name))
	m.Create(machine)
}

func (m *Management) replaceMachine(cluster, machine *unstructured.Unstructured) {
	if m.finalize(machine) {
		_, inControlPlane := machine.GetLabels()[kube.ControlPlaneLabel]
		m.createMachine(cluster, machine.GetName()+"-next", inControlPlane)
	}
}

// deleteCluster takes the parts down one kind after another, in Cluster API's order.
func (m *Management) deleteCluster(cluster *unstructured.Unstructured) {
	m.adoptInfrastructure(cluster)
	order := []string{"MachineHealthCheck", "Machine", "MachineSet", "MachineDeployment", "TestCluster", "Secret"}
	for _, kind := range order {
		parts := m.partsOf(cluster, kind)
		for _, part := range parts {
			m.deletePart(part)
		}
		if len(m.partsOf(cluster, kind)) > 0 {
			return
		}
	}
	m.finalize(cluster)
}

func (m *Management) deletePart(part *unstructured.Unstructured) {
	if _, denied := m.denial(part); !denied {
		m.Delete(part)
		m.finalize(part)
	}
}

// finalize removes what stands behind a deleted object and then its finalizer, and reports whether it did just now.
func (m *Management) finalize(o *unstructured.Unstructured) bool {
	o = m.Get(o.GetKind(), o.GetNamespace(), o.GetName())
	if o == nil || !controllerutil.ContainsFinalizer(o, finalizer) {
		return false
	}
	if m.Blocks != nil && m.Blocks(o) {
		return false
	}
	switch o.GetKind() {
	case "Machine":
		if time.Since(o.GetDeletionTimestamp().Time) < DeleteTime {
			return false
		}
		if infra := m.Get("TestMachine", o.GetNamespace(), o.GetName()); infra != nil {
			m.deletePart(infra)
		}
		if m.Get("TestMachine", o.GetNamespace(), o.GetName()) != nil {
			return false
		}
		m.Workload.Delete(NewObject("v1", "Node", "", o.GetName()))
	case "TestMachine":
		m.Cloud.Remove(VM, o.GetName())
	case "TestCluster":
		m.Cloud.Remove(LoadBalancer, o.GetName())
	}
	m.Edit(o, func(o *unstructured.Unstructured) { controllerutil.RemoveFinalizer(o, finalizer) })
	return true
}

func (m *Management) partsOf(cluster *unstructured.Unstructured, kind string) []*unstructured.Unstructured {
	var parts []*unstructured.Unstructured
	for _, o := range m.List(kind, cluster.GetNamespace()) {
		if o.GetLabels()[kube.ClusterNameLabel] == cluster.GetName() {
			parts = append(parts, o)
		}
	}
	return parts
}
