package faults

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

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

// healthCheck has a Machine replaced once its Node has been Unknown for five seconds.
func healthCheck() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    "health-check",
			Params:  targets(chaos.WorkerMachine, chaos.ControlPlaneMachine),
			Fixture: true,
			New: func(params map[string]string) chaos.Fault {
				return &machineHealthCheck{role: targetRole(params)}
			},
		},
	}
}

// The Cluster comes to own a machineHealthCheck, so there is nothing to undo.
type machineHealthCheck struct {
	permanent
	role   chaos.Role
	object *unstructured.Unstructured
}

func (f *machineHealthCheck) Inject(ctx context.Context, t chaos.Target) error {
	clusters, err := present(t, chaos.Cluster)
	if err != nil {
		return err
	}
	cluster := clusters[0]
	manifest := healthCheckV1beta2
	if isV1beta1(cluster) {
		manifest = healthCheckV1beta1
	}
	label := "cluster.x-k8s.io/deployment-name"
	if f.role == chaos.ControlPlaneMachine {
		label = kube.ControlPlaneLabel
	}
	objects, err := kube.Parse(fmt.Appendf(nil, manifest, cluster.GetNamespace(), cluster.GetName(), label))
	if err != nil {
		return err
	}
	f.object = objects[0]
	return t.Management().Create(ctx, f.object)
}

func (f *machineHealthCheck) Verify(ctx context.Context, t chaos.Target) error {
	return kube.Poll(ctx, 2*pollEvery, func(ctx context.Context) error {
		if err := t.Management().Get(ctx, client.ObjectKeyFromObject(f.object), f.object); err != nil {
			return err
		}
		healthy, _, _ := unstructured.NestedInt64(f.object.Object, "status", "currentHealthy")
		if healthy == 0 {
			return errors.New("the MachineHealthCheck watches no healthy Machine")
		}
		return nil
	})
}
