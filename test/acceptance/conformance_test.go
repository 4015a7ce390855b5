//go:build e2e && linux

package acceptance

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

func TestTheSimulatedKindsConformToTheRealCRDs(t *testing.T) {
	dir := os.Getenv("CAPSIZE_UPSTREAM_CRDS")
	if dir == "" {
		t.Skip("CAPSIZE_UPSTREAM_CRDS does not name a folder with CAPV's and vm-operator's CRDs")
	}
	crds, _ := filepath.Glob(filepath.Join(dir, "*", "*.yaml"))
	simulated := prepare(t, nil, "up", "--provider=vsphere-sim", "--kubeconfig-out=out").start()
	defer simulated.interrupt()
	plain := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	defer plain.interrupt()

	upstream := plain.client()
	for _, path := range crds {
		data, err := os.ReadFile(path)
		check(t, err)
		objects, err := kube.Parse(data)
		check(t, err)
		check(t, upstream.Create(t.Context(), objects[0]))
	}
	objects := append(writtenBySimulation(t, simulated.client()), inTemplates(t)...)
	for _, o := range objects {
		o.SetNamespace("default")
		eventually(t, 20*time.Second, func() error { return apply(t, upstream, o.DeepCopy()) })
	}

	stray := objects[0].DeepCopy()
	check(t, unstructured.SetNestedField(stray.Object, "x", "status", "noSuchField"))
	if err := apply(t, upstream, stray); err == nil || !strings.Contains(err.Error(), "unknown field") {
		t.Errorf("validation is not strict: %v", err)
	}
}

// apply stores an object and its status under a new name.
func apply(t *testing.T, c client.Client, o *unstructured.Unstructured) error {
	status := o.Object["status"]
	o.Object["metadata"] = map[string]any{"namespace": "default", "generateName": "test-"}
	delete(o.Object, "status")
	if err := c.Create(t.Context(), o); err != nil || status == nil {
		return err
	}
	o.Object["status"] = status
	return c.Status().Update(t.Context(), o)
}

// writtenBySimulation returns the objects of the bystander cluster, once it has a running machine.
func writtenBySimulation(t *testing.T, c client.Client) (objects []*unstructured.Unstructured) {
	const (
		capv = "vmware.infrastructure.cluster.x-k8s.io/v1beta2"
		vmop = "vmoperator.vmware.com/v1alpha5"
	)
	for _, want := range []metav1.TypeMeta{
		{APIVersion: capv, Kind: "VSphereMachine"},
		{APIVersion: capv, Kind: "VSphereCluster"},
		{APIVersion: vmop, Kind: "VirtualMachine"},
		{APIVersion: vmop, Kind: "VirtualMachineService"},
	} {
		eventually(t, 2*time.Minute, func() error {
			list := &unstructured.UnstructuredList{}
			list.SetAPIVersion(want.APIVersion)
			list.SetKind(want.Kind + "List")
			err := c.List(t.Context(), list)
			notReady := errors.Join(err, errors.New("no ready "+want.Kind))
			if len(list.Items) == 0 {
				return notReady
			}
			if want.Kind == "VSphereMachine" && kube.String(&list.Items[0], "status", "phase") != "Ready" {
				return notReady
			}
			objects = append(objects, &list.Items[0])
			return nil
		})
	}
	return objects
}

func inTemplates(t *testing.T) (objects []*unstructured.Unstructured) {
	for _, name := range []string{"vsphere-sim.yaml", "vsphere-sim-topology.yaml"} {
		data, err := os.ReadFile("../../fixtures/templates/" + name)
		check(t, err)
		all, err := template.Render(data, func(string) (string, bool) { return "x", true })
		check(t, err)
		for _, o := range all {
			if strings.HasPrefix(o.GetAPIVersion(), "vmware.") {
				objects = append(objects, o)
			}
		}
	}
	return objects
}
