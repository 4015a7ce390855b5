package collect

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	workloadTimeout     = 10 * time.Second
	concurrentWorkloads = 8
)

// LookIntoWorkloads adds the Nodes and Pods of some Clusters to a snapshot. It reads their kubeconfig Secrets.
func (c Collector) LookIntoWorkloads(ctx context.Context, snapshot *timeline.Snapshot, clusters []timeline.Observed) {
	workloads := make([]timeline.Workload, len(clusters))
	errs := make([]error, len(clusters))
	var group errgroup.Group
	group.SetLimit(concurrentWorkloads)
	for i, cluster := range clusters {
		group.Go(func() error {
			workloads[i], errs[i] = c.lookInto(ctx, cluster)
			return nil
		})
	}
	_ = group.Wait() // Each error is kept beside its cluster.

	snapshot.Workloads = map[string]timeline.Workload{}
	for i, cluster := range clusters {
		if errs[i] != nil {
			snapshot.Unseen = append(snapshot.Unseen, "the inside of "+cluster.String()+": "+brief(errs[i]))
			continue
		}
		snapshot.Workloads[cluster.UID] = workloads[i]
	}
}

func (c Collector) lookInto(ctx context.Context, cluster timeline.Observed) (timeline.Workload, error) {
	ctx, cancel := context.WithTimeout(ctx, workloadTimeout)
	defer cancel()
	config, err := c.workloadConfig(ctx, cluster)
	if err != nil {
		return timeline.Workload{}, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return timeline.Workload{}, err
	}
	nodes, err := clientset.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return timeline.Workload{}, err
	}
	pods, err := clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return timeline.Workload{}, err
	}
	var budgets []policyv1.PodDisruptionBudget
	// A simulated cluster may have no such kind, and the budgets only add to what the pods say.
	if list, err := clientset.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{}); err == nil {
		budgets = list.Items
	}
	workload := summarizeWorkload(nodes.Items, pods.Items, budgets)
	workload.Live = true
	return workload, nil
}

// workloadConfig takes only an address and inline credentials from the Secret. Whoever can write that could
// otherwise have a program run, or a file sent, from the reader's machine.
func (c Collector) workloadConfig(ctx context.Context, cluster timeline.Observed) (*rest.Config, error) {
	name := cluster.Name + "-kubeconfig"
	secret, err := c.Clientset.CoreV1().Secrets(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	unusable := fmt.Errorf("the Secret %s holds no kubeconfig with a certificate or a token in it", name)
	kubeconfig, err := clientcmd.Load(secret.Data["value"])
	if err != nil {
		return nil, unusable // The cause could quote the Secret.
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	if current == nil {
		return nil, unusable
	}
	server, user := kubeconfig.Clusters[current.Cluster], kubeconfig.AuthInfos[current.AuthInfo]
	if server == nil || user == nil || (user.Token == "" && len(user.ClientKeyData) == 0) {
		return nil, unusable
	}
	config := &rest.Config{
		Host:        server.Server,
		BearerToken: user.Token,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure:   server.InsecureSkipTLSVerify,
			ServerName: server.TLSServerName,
			CAData:     server.CertificateAuthorityData,
			CertData:   user.ClientCertificateData,
			KeyData:    user.ClientKeyData,
		},
		ContentConfig:  rest.ContentConfig{ContentType: "application/json"}, // Simulated clusters speak no protobuf.
		WarningHandler: rest.NoWarnings{},
		UserAgent:      "capsize",
	}
	if c.Host != nil {
		config.Proxy = http.ProxyURL(c.Host.ProxyURL())
	}
	return config, nil
}

func summarizeWorkload(
	nodes []corev1.Node, pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget,
) timeline.Workload {
	var workload timeline.Workload
	for _, node := range nodes {
		summary := timeline.WorkloadNode{Name: node.Name, ProviderID: node.Spec.ProviderID, Trouble: nodeTrouble(node)}
		workload.Nodes = append(workload.Nodes, summary)
	}
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		owner := metav1.GetControllerOf(&pod)
		_, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]
		workload.Pods = append(workload.Pods, timeline.WorkloadPod{
			Name:     pod.Namespace + "/" + pod.Name,
			Node:     pod.Spec.NodeName,
			Trouble:  podTrouble(pod),
			Stays:    isStatic || (owner != nil && owner.Kind == "DaemonSet"),
			Deleting: pod.DeletionTimestamp != nil,
			Budget:   exhaustedBudget(pod, budgets),
		})
	}
	return workload
}

func nodeTrouble(node corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if condition.Type != corev1.NodeReady {
			continue
		}
		if condition.Status == corev1.ConditionTrue {
			return ""
		}
		return cmp.Or(condition.Message, condition.Reason, "it is not ready")
	}
	return "it has not reported"
}

func podTrouble(pod corev1.Pod) string {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil {
			return strings.TrimSpace(waiting.Reason + " " + waiting.Message)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status != corev1.ConditionTrue {
			return "not ready"
		}
	}
	if pod.Status.Phase != corev1.PodRunning {
		return string(pod.Status.Phase)
	}
	return ""
}

func exhaustedBudget(pod corev1.Pod, budgets []policyv1.PodDisruptionBudget) string {
	for _, budget := range budgets {
		covers := budget.Namespace == pod.Namespace && budget.Spec.Selector != nil &&
			selects(budget.Spec.Selector, pod.Labels)
		if covers && budget.Status.DisruptionsAllowed == 0 {
			return budget.Name
		}
	}
	return ""
}
