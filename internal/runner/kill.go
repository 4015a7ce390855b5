package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// KillController implements faults.Access.
func (r *run) KillController(ctx context.Context, name string) error {
	if r.Host != nil {
		return r.Host.Kill(ctx, name)
	}
	pods, err := r.managerPods(ctx, name)
	if err != nil {
		return err
	}
	if len(pods) == 0 {
		return fmt.Errorf("no pod has the label %s of the %s controller", kube.ProviderLabel, name)
	}
	for _, pod := range pods {
		// With a grace period of 0 the object would go before the process had.
		if err := r.Client.Delete(ctx, &pod, client.GracePeriodSeconds(1)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the pod %s: %w", pod.Name, err)
		}
	}
	return kube.Poll(ctx, time.Second/2, func(ctx context.Context) error { return r.checkReplaced(ctx, name, pods) })
}

func (r *run) managerPods(ctx context.Context, name string) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := r.Client.List(ctx, &list, client.HasLabels{kube.ProviderLabel}); err != nil {
		return nil, fmt.Errorf("listing the controllers' pods: %w", err)
	}
	var pods []corev1.Pod
	for _, pod := range list.Items {
		// One that nothing would start again is left alone.
		willBeReplaced := metav1.GetControllerOf(&pod) != nil
		isNamed := kube.IsComponentOf(name, pod.Labels[kube.ProviderLabel]) || deploymentOf(pod) == name
		if willBeReplaced && isNamed {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// deploymentOf goes by the name that a Deployment gives its ReplicaSets.
func deploymentOf(pod corev1.Pod) string {
	return strings.TrimSuffix(pod.GenerateName, "-"+pod.Labels["pod-template-hash"]+"-")
}

// checkReplaced returns nil once killed pods have ready successors, and hold no lease.
// Until then the fault has not lifted.
func (r *run) checkReplaced(ctx context.Context, name string, killed []corev1.Pod) error {
	pods, err := r.managerPods(ctx, name)
	if err != nil {
		return err
	}
	for _, old := range killed {
		if !hasReadySuccessor(old, pods) {
			return fmt.Errorf("the pod %s has no ready successor", old.Name)
		}
		leases, err := r.Clientset.CoordinationV1().Leases(old.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, lease := range leases.Items {
			if strings.HasPrefix(ptr.Deref(lease.Spec.HolderIdentity, ""), old.Name+"_") {
				return fmt.Errorf("the pod %s still holds the lease %s", old.Name, lease.Name)
			}
		}
	}
	return nil
}

func hasReadySuccessor(old corev1.Pod, pods []corev1.Pod) bool {
	ready := false
	for _, pod := range pods {
		if pod.UID == old.UID {
			return false
		}
		if pod.Namespace == old.Namespace && kube.PodReady(&pod) {
			ready = true
		}
	}
	return ready
}
