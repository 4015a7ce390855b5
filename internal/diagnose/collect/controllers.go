package collect

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	podLogLines = 10000
	keptLines   = 60
)

// readControllers finds the providers' controllers, and what they last logged about each object.
func (b *builder) readControllers(ctx context.Context) {
	controllers := b.processes(ctx)
	logsSeen := true
	if len(controllers) == 0 {
		controllers, logsSeen = b.deployments(ctx)
	}
	b.snapshot.LogsSeen = logsSeen && len(controllers) > 0

	var lines []logs.Line
	for _, controller := range controllers {
		b.snapshot.Controllers = append(b.snapshot.Controllers, controller.Controller)
		for _, line := range controller.Log {
			lines = append(lines, logs.Line{At: line.At, Text: controller.Name + ": " + line.Text})
		}
	}
	slices.SortStableFunc(lines, func(x, y logs.Line) int { return x.At.Compare(y.At) })
	b.attributeErrors(lines)
	for _, line := range lines[max(0, len(lines)-keptLines):] {
		b.snapshot.Log = append(b.snapshot.Log, line.Text)
	}
}

// processes returns the controllers that the host runs outside the cluster.
func (b *builder) processes(ctx context.Context) []hostapi.Controller {
	if b.Host == nil {
		return nil
	}
	controllers, err := b.Host.Controllers(ctx, b.namespace)
	if err != nil {
		b.noteUnseen("the controllers' processes", brief(err))
	}
	return controllers
}

// deployments returns the controllers that run in the cluster, and whether all their logs could be read.
func (b *builder) deployments(ctx context.Context) (controllers []hostapi.Controller, logsSeen bool) {
	ofProviders := metav1.ListOptions{LabelSelector: kube.ProviderLabel}
	deployments, err := b.Clientset.AppsV1().Deployments("").List(ctx, ofProviders)
	if err != nil {
		b.noteUnseen("the controllers", brief(err))
		return nil, false
	}
	if len(deployments.Items) == 0 {
		b.noteUnseen("the controllers", "no Deployment has the label "+kube.ProviderLabel)
	}

	var firstErr error
	for _, deployment := range deployments.Items {
		pods, err := b.podsOf(ctx, deployment)
		firstErr = cmp.Or(firstErr, err)
		controller := hostapi.Controller{Controller: describeDeployment(deployment, pods)}
		for _, pod := range pods {
			lines, err := b.podLog(ctx, pod)
			firstErr = cmp.Or(firstErr, err)
			controller.Log = append(controller.Log, lines...)
		}
		controllers = append(controllers, controller)
	}
	if firstErr != nil {
		b.noteUnseen("the controllers' logs", brief(firstErr))
	}
	return controllers, firstErr == nil
}

func (b *builder) podsOf(ctx context.Context, deployment appsv1.Deployment) ([]corev1.Pod, error) {
	selected := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)}
	pods, err := b.Clientset.CoreV1().Pods(deployment.Namespace).List(ctx, selected)
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

func describeDeployment(deployment appsv1.Deployment, pods []corev1.Pod) timeline.Controller {
	controller := timeline.Controller{
		Name:      deployment.Name,
		Namespace: deployment.Namespace,
		Provider:  deployment.Labels[kube.ProviderLabel],
		Stopped:   ptr.Deref(deployment.Spec.Replicas, 1) == 0,
	}
	switch {
	case controller.Stopped:
		controller.Trouble = "it is scaled to 0"
	case deployment.Status.ReadyReplicas == 0:
		controller.Trouble = "it has no ready pod"
		if waiting := firstWaiting(pods); waiting != nil {
			controller.Trouble += ": " + waiting.Reason
		}
	}
	return controller
}

func firstWaiting(pods []corev1.Pod) *corev1.ContainerStateWaiting {
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			if status.State.Waiting != nil {
				return status.State.Waiting
			}
		}
	}
	return nil
}

func (b *builder) podLog(ctx context.Context, pod corev1.Pod) ([]logs.Line, error) {
	options := &corev1.PodLogOptions{
		Container:  managerContainer(pod),
		Timestamps: true,
		TailLines:  new(int64(podLogLines)),
	}
	stream, err := b.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return logs.Read(stream, b.namespace, b.snapshot.Taken), nil
}

// managerContainer names the container that is called manager, or else the first.
func managerContainer(pod corev1.Pod) string {
	for _, container := range pod.Spec.Containers {
		if container.Name == "manager" {
			return container.Name
		}
	}
	return pod.Spec.Containers[0].Name
}
