package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/crashes"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// crashLoopRestarts is how often a manager may restart before the wait for it is given up.
const crashLoopRestarts = 3

// A manager is a Deployment of a provider's.
type manager struct{ role, component, namespace, name string }

// names are what a fault may call it.
func (m manager) names() []string { return []string{m.role, m.component, m.name} }

// A container is one of those in a manager's pod.
type container struct {
	manager manager
	pod     *corev1.Pod
	status  corev1.ContainerStatus
}

func (c container) id() string { return strings.TrimPrefix(c.status.ContainerID, "containerd://") }

// runs holds if the container is the running manager of a role.
func (c container) runs(role string) bool {
	return slices.Contains(c.manager.names(), role) && c.status.Name == install.ManagerContainer &&
		c.status.State.Running != nil
}

// containers lists those of each manager's pods.
func (c *cluster) containers(ctx context.Context) ([]container, error) {
	pods, err := c.clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	return containersOf(c.managers, pods.Items), nil
}

func containersOf(managers []manager, pods []corev1.Pod) []container {
	var containers []container
	for _, m := range managers {
		for _, pod := range pods {
			if pod.Namespace != m.namespace || !strings.HasPrefix(pod.Name, m.name+"-") {
				continue
			}
			for _, status := range pod.Status.ContainerStatuses {
				containers = append(containers, container{manager: m, pod: &pod, status: status})
			}
		}
	}
	return containers
}

func (c *cluster) awaitControllers(ctx context.Context) error {
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	return kube.Poll(waiting, pollEvery, func(ctx context.Context) error {
		containers, err := c.containers(ctx)
		if err != nil {
			return err
		}
		ready := map[manager]bool{}
		for _, each := range containers {
			if err := c.checkCanStart(ctx, each); err != nil {
				giveUp(err)
			} else if kube.PodReady(each.pod) {
				ready[each.manager] = true
			}
		}
		for _, m := range c.managers {
			if !ready[m] {
				return fmt.Errorf("%s is not ready", m.name)
			}
		}
		return nil
	})
}

// checkCanStart says why it is no use to wait for a container, if that is so.
func (c *cluster) checkCanStart(ctx context.Context, awaited container) error {
	waiting := awaited.status.State.Waiting
	if waiting != nil && strings.Contains(waiting.Reason, "Image") {
		return fmt.Errorf("the image %s is missing; with no registry, `make offline-images` builds Cluster API's: %s",
			awaited.status.Image, waiting.Message)
	}
	if awaited.status.RestartCount >= crashLoopRestarts {
		m := awaited.manager
		return fmt.Errorf("%s keeps crashing; its log ends:\n%s", m.name, process.Tail(c.log(ctx, m)))
	}
	return nil
}

// Crashes implements hostapi.Cluster.
func (c *cluster) Crashes(ctx context.Context, since time.Time) ([]timeline.Crash, error) {
	var all []timeline.Crash
	var errs []error
	for _, site := range c.sites() {
		found, err := site.crashes.List(ctx, site.clientset, site.redactor.Text, since)
		all = append(all, found...)
		errs = append(errs, err)
	}
	return crashes.Since(all, since), errors.Join(errs...)
}

// Controllers implements hostapi.Cluster. Here they are all pods.
func (*cluster) Controllers(context.Context, string) []hostapi.Controller { return nil }
