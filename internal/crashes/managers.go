package crashes

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// A managerPod is a pod of a provider's.
type managerPod struct {
	*corev1.Pod
	manager Manager
}

// findManagers lists the pods that have the provider label, or whose Deployment has.
// It returns those that it found even with an error.
func findManagers(ctx context.Context, clientset kubernetes.Interface) ([]managerPod, error) {
	provided := metav1.ListOptions{LabelSelector: kube.ProviderLabel}
	labelled, err := clientset.CoreV1().Pods("").List(ctx, provided)
	if err != nil {
		return nil, fmt.Errorf("listing the managers' pods: %w", err)
	}
	var found []managerPod
	for _, pod := range labelled.Items {
		// A Job's pod is meant to exit.
		policy := pod.Spec.RestartPolicy
		if policy != corev1.RestartPolicyNever && policy != corev1.RestartPolicyOnFailure {
			found = append(found, newManagerPod(&pod, deploymentOf(&pod), pod.Labels[kube.ProviderLabel]))
		}
	}

	// clusterctl labels a Deployment, but not its pods.
	deployments, err := clientset.AppsV1().Deployments("").List(ctx, provided)
	if err != nil {
		return found, fmt.Errorf("listing the managers' Deployments: %w", err)
	}
	for _, d := range deployments.Items {
		if metav1.HasLabel(d.Spec.Template.ObjectMeta, kube.ProviderLabel) {
			continue
		}
		selected := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)}
		pods, err := clientset.CoreV1().Pods(d.Namespace).List(ctx, selected)
		if err != nil {
			return found, fmt.Errorf("listing the pods of %s: %w", d.Name, err)
		}
		for _, pod := range pods.Items {
			if deploymentOf(&pod) == d.Name {
				found = append(found, newManagerPod(&pod, d.Name, d.Labels[kube.ProviderLabel]))
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w: no pod has the label %s", ErrUnseen, kube.ProviderLabel)
	}
	return found, nil
}

func newManagerPod(pod *corev1.Pod, name, component string) managerPod {
	return managerPod{Pod: pod, manager: Manager{Name: name, Component: component, Instance: string(pod.UID)}}
}

// deploymentOf names a pod's Deployment, or else whatever is nearest to one.
func deploymentOf(pod *corev1.Pod) string {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return pod.Name
	}
	return strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
}

// managerStatus returns the status of the manager's container. It is empty until that is made.
func managerStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == managerContainer(pod) {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// managerContainer returns "manager" if the pod has such a container, and else the name of its first.
func managerContainer(pod *corev1.Pod) string {
	for _, container := range pod.Spec.Containers {
		if container.Name == "manager" {
			return container.Name
		}
	}
	return pod.Spec.Containers[0].Name
}
