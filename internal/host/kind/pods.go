package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A manager is a Deployment of a provider's.
type manager struct{ role, namespace, name string }

type podWatch struct {
	managers []manager
	crashes  crashes.Pods
}

// containers calls visit for each container of each manager's pods.
func (c *cluster) containers(ctx context.Context, visit func(manager, *corev1.Pod, corev1.ContainerStatus)) error {
	pods, err := c.clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing pods: %w", err)
	}
	for _, m := range c.pods.managers {
		for _, pod := range pods.Items {
			if pod.Namespace == m.namespace && strings.HasPrefix(pod.Name, m.name+"-") {
				for _, status := range pod.Status.ContainerStatuses {
					visit(m, &pod, status)
				}
			}
		}
	}
	return nil
}

func (c *cluster) awaitControllers(ctx context.Context) error {
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	return kube.Poll(waiting, pollEvery, func(ctx context.Context) error {
		pending := slices.Clone(c.pods.managers)
		err := c.containers(ctx, func(m manager, pod *corev1.Pod, status corev1.ContainerStatus) {
			switch w := status.State.Waiting; {
			case w != nil && strings.Contains(w.Reason, "Image"):
				giveUp(fmt.Errorf("the image %s is missing; with no registry, `make offline-images` builds Cluster API's: %s", status.Image, w.Message))
			case status.RestartCount >= 3:
				giveUp(fmt.Errorf("%s keeps crashing; its log ends:\n%s", m.name, process.Tail(c.log(ctx, m.namespace, m.name))))
			case kube.PodReady(pod):
				pending = slices.DeleteFunc(pending, func(other manager) bool { return other == m })
			}
		})
		if err == nil && len(pending) > 0 {
			return fmt.Errorf("%s is not ready", pending[0].name)
		}
		return err
	})
}

// Kill implements control.Cluster. Deleting the pod would return before the process had died.
func (c *cluster) Kill(ctx context.Context, role string) error {
	var roles, stop []string
	var namespace string
	began := time.Now()
	err := c.containers(ctx, func(m manager, pod *corev1.Pod, status corev1.ContainerStatus) {
		if roles = append(roles, m.role); m.role == role && status.Name == "manager" && status.State.Running != nil {
			c.pods.crashes.Killing(pod, status)
			namespace, stop = m.namespace, append(stop, strings.TrimPrefix(status.ContainerID, "containerd://"))
		}
	})
	if err == nil && len(stop) == 0 {
		err = cmp.Or(yamlfile.OneOf("controller", role, roles...), errors.New(role+" is not running"))
	}
	if err == nil {
		_, err = c.onNode(ctx, append([]string{"crictl", "stop", "--timeout", "0"}, stop...)...)
	}
	if err == nil {
		// Its successor would only wait out the lease, which for the control plane manager is a minute.
		err = c.clientset.CoordinationV1().Leases(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
	}
	if err != nil {
		return err
	}
	// The kubelet's back-off doubles with each kill. That is part of the fault, and must not eat into a bound.
	err = kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		pending := errors.New(role + " has not been restarted")
		err := c.containers(ctx, func(m manager, _ *corev1.Pod, status corev1.ContainerStatus) {
			if m.role == role && status.Name == "manager" && status.State.Running != nil && !slices.Contains(stop, strings.TrimPrefix(status.ContainerID, "containerd://")) {
				pending = nil
			}
		})
		return cmp.Or(err, pending)
	})
	if err != nil {
		return err
	}
	// The next kill would drop the dead container's log, with any panic in it. A failure to read it is no failure to kill.
	_, _ = c.Crashes(ctx, began)
	return nil
}

// Crashes implements control.Cluster.
func (c *cluster) Crashes(ctx context.Context, since time.Time) ([]timeline.Crash, error) {
	return c.pods.crashes.List(ctx, c.clientset, c.redactor.Text, since)
}

// Controllers implements control.Cluster. Here they are all pods.
func (*cluster) Controllers(context.Context, string) []hostapi.Controller { return nil }

// Wait implements control.Cluster. Within the node, the kubelet restarts whatever dies.
func (c *cluster) Wait(ctx context.Context) error {
	status, err := c.Engine.Run(ctx, "wait", c.node.String())
	if err != nil {
		return fmt.Errorf("the kind node is lost: %w", err)
	}
	log, _ := c.Engine.Run(ctx, "logs", "--tail", "15", c.node.String())
	return fmt.Errorf("the kind node died (exit status %s); its log ends:\n%s", status, log)
}

// Dial implements control.Cluster. The engine's network is reachable from here.
func (*cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "tcp", address)
}

// Announce implements control.Cluster.
func (c *cluster) Announce(name string) error {
	return c.Ledger.Note(func(e *journal.ManagementEntries) { e.Clusters = append(e.Clusters, name) })
}

// log reads from the node's disk, which has earlier containers' logs too and needs no API server.
func (c *cluster) log(ctx context.Context, namespace, name string) string {
	const script = `cat /var/log/pods/"$1"_"$2"-*/*/*.log | cut -d ' ' -f 4-`
	text, err := c.onNode(ctx, "sh", "-c", script, "sh", namespace, name)
	if err != nil {
		return err.Error()
	}
	return c.redactor.Text(text)
}

func (c *cluster) saveLogs(ctx context.Context) {
	if c.node == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	all := slices.Clone(c.pods.managers)
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		all = append(all, manager{namespace: metav1.NamespaceSystem, name: name})
	}
	for _, m := range all {
		// A log that cannot be saved must not stand in the way of the clean-up that follows.
		if path := install.LogPath(c.Artifacts, m.namespace, m.name); os.MkdirAll(filepath.Dir(path), 0o755) == nil {
			_ = os.WriteFile(path, []byte(c.log(ctx, m.namespace, m.name)+"\n"), 0o644)
		}
	}
}
