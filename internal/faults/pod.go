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

// runPod gives a worker something to drain and, if asked, a budget that forbids evicting it.
type runPod struct {
	permanent
	protected bool
}

func (f runPod) Inject(ctx context.Context, t chaos.Target) error {
	meta := workloadMeta("capsize-pod")
	objects := []client.Object{&corev1.Pod{ObjectMeta: meta, Spec: podSpec()}}
	if f.protected {
		objects = append(objects, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}}})
	}
	return createInWorkload(ctx, t, objects...)
}

func (runPod) Verify(ctx context.Context, t chaos.Target) error {
	workload, err := t.Workload(ctx)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: workloadMeta("capsize-pod")}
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
