package faults

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const podName = "capsize-pod"

// runPod gives a worker something to drain and, if asked, a budget that forbids evicting it.
func runPod() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    "run-pod",
			Params:  map[string][]string{"eviction": {"allowed", "forbidden"}},
			Fixture: true,
			New: func(params map[string]string) chaos.Fault {
				return runningPod{protected: params["eviction"] == "forbidden"}
			},
		},
		Traits: Traits{NeedsRoles: []chaos.Role{chaos.WorkerMachine}},
	}
}

type runningPod struct {
	permanent
	protected bool
}

func (f runningPod) Inject(ctx context.Context, t chaos.Target) error {
	meta := workloadMeta(podName)
	objects := []client.Object{&corev1.Pod{ObjectMeta: meta, Spec: idlePod()}}
	if f.protected {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: meta,
			Spec: policyv1.PodDisruptionBudgetSpec{
				MinAvailable: new(intstr.FromInt32(1)),
				Selector:     &metav1.LabelSelector{MatchLabels: meta.Labels},
			},
		})
	}
	return createInWorkload(ctx, t, objects...)
}

func (runningPod) Verify(ctx context.Context, t chaos.Target) error {
	workload, err := t.Workload(ctx)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: workloadMeta(podName)}
	return kube.Poll(ctx, time.Second, func(ctx context.Context) error {
		if err := workload.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if !kube.PodReady(pod) {
			return fmt.Errorf("the pod is %s and not ready", pod.Status.Phase)
		}
		return nil
	})
}
