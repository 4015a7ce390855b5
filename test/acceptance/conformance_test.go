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
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

func (r *invocation) client() client.Client {
	r.awaitOutput("ready;")
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(r.dir, "out"))
	check(r.T, err)
	config.WarningHandler = rest.NoWarnings{}
	c, err := client.New(config, client.Options{})
	check(r.T, err)
	return client.WithFieldValidation(c, metav1.FieldValidationStrict)
}

func (r *invocation) interrupt() {
	check(r.T, r.cmd.Process.Signal(os.Interrupt))
	r.expectExit(0)
}

func TestTheStandInsConformToTheRealCRDs(t *testing.T) {
	crds, _ := filepath.Glob(filepath.Join(os.Getenv("CAPSIZE_UPSTREAM_CRDS"), "*", "*.yaml"))
	if os.Getenv("CAPSIZE_UPSTREAM_CRDS") == "" {
		t.Skip("CAPSIZE_UPSTREAM_CRDS does not name a folder with CAPV's and vm-operator's CRDs")
	}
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
	objects := append(writtenByStandIns(t, simulated.client()), inTemplates(t)...)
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

// writtenByStandIns returns the objects of the bystander cluster, once it has a running machine.
func writtenByStandIns(t *testing.T, c client.Client) (objects []*unstructured.Unstructured) {
	const capv, vmop = "vmware.infrastructure.cluster.x-k8s.io/v1beta2", "vmoperator.vmware.com/v1alpha5"
	for _, kind := range [][2]string{{capv, "VSphereMachine"}, {capv, "VSphereCluster"}, {vmop, "VirtualMachine"}, {vmop, "VirtualMachineService"}} {
		eventually(t, 2*time.Minute, func() error {
			list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": kind[0], "kind": kind[1] + "List"}}
			err := c.List(t.Context(), list)
			if len(list.Items) == 0 || kind[1] == "VSphereMachine" && kube.String(&list.Items[0], "status", "phase") != "Ready" {
				return errors.Join(err, errors.New("no ready "+kind[1]))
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
