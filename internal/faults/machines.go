package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// The two contracts write the same settings differently.
const (
	healthCheckV1beta2 = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {namespace: %s, name: %s-capsize}
spec:
  clusterName: %[2]s
  selector: {matchExpressions: [{key: %[3]s, operator: Exists}]}
  checks:
    unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 5}]`
	healthCheckV1beta1 = `
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineHealthCheck
metadata: {namespace: %s, name: %s-capsize}
spec:
  clusterName: %[2]s
  selector: {matchExpressions: [{key: %[3]s, operator: Exists}]}
  unhealthyConditions: [{type: Ready, status: Unknown, timeout: 5s}]`
)

func onV1beta1(o *unstructured.Unstructured) bool {
	return strings.HasSuffix(o.GetAPIVersion(), "/v1beta1")
}

// healthCheck has a Machine replaced once its Node has been Unknown for five seconds.
// The Cluster comes to own it, so there is nothing to undo.
type healthCheck struct {
	permanent
	role  chaos.Role
	check *unstructured.Unstructured
}

func (f *healthCheck) Inject(ctx context.Context, t chaos.Target) error {
	clusters, err := present(t, chaos.Cluster)
	if err != nil {
		return err
	}
	text, label := healthCheckV1beta2, "cluster.x-k8s.io/deployment-name"
	if onV1beta1(clusters[0]) {
		text = healthCheckV1beta1
	}
	if f.role == chaos.ControlPlaneMachine {
		label = kube.ControlPlaneLabel
	}
	objects, err := kube.Parse(fmt.Appendf(nil, text, clusters[0].GetNamespace(), clusters[0].GetName(), label))
	if err != nil {
		return err
	}
	f.check = objects[0]
	return t.Management().Create(ctx, f.check)
}

func (f *healthCheck) Verify(ctx context.Context, t chaos.Target) error {
	return kube.Poll(ctx, 2*pollEvery, func(ctx context.Context) error {
		if err := t.Management().Get(ctx, client.ObjectKeyFromObject(f.check), f.check); err != nil {
			return err
		}
		if healthy, _, _ := unstructured.NestedInt64(f.check.Object, "status", "currentHealthy"); healthy == 0 {
			return errors.New("the MachineHealthCheck watches no healthy Machine")
		}
		return nil
	})
}

// deletionTimeout limits how long a worker's deletion waits for its drain or its volumes.
type deletionTimeout struct {
	permanent
	// field is the name on v1beta1, such as nodeDrainTimeout.
	field   string
	seconds int64
}

func (f deletionTimeout) path(o *unstructured.Unstructured) []string {
	if onV1beta1(o) {
		return []string{"spec", f.field}
	}
	return []string{"spec", "deletion", f.field + "Seconds"}
}

// Inject goes through the MachineDeployment, which would undo a change made to its Machines.
func (f deletionTimeout) Inject(ctx context.Context, t chaos.Target) error {
	deployments, err := present(t, chaos.MachineDeployment)
	if err != nil {
		return err
	}
	return editAll(ctx, t, deployments, func(o *unstructured.Unstructured) error {
		path := append([]string{"spec", "template"}, f.path(o)...)
		if onV1beta1(o) {
			return unstructured.SetNestedField(o.Object, fmt.Sprintf("%ds", f.seconds), path...)
		}
		return unstructured.SetNestedField(o.Object, f.seconds, path...)
	})
}

func (f deletionTimeout) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, chaos.WorkerMachine, "have the timeout", func(o *unstructured.Unstructured) bool {
		_, set, _ := unstructured.NestedFieldNoCopy(o.Object, f.path(o)...)
		return set
	})
}
