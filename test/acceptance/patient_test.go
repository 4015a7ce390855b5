//go:build e2e && linux

package acceptance

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/runner"
)

// A patient is a cluster to make sick. It has the name of its namespace.
type patient struct {
	operator
	management client.Client
	name       string
}

// admit creates a cluster with one control plane Machine and one worker. It replaces the first of each key of instead.
func admit(t *testing.T, up *invocation, name, flavor string, instead, variables map[string]string) patient {
	p := patient{operator: newOperator(t, up.kubeconfig()), management: up.client(), name: name}
	p.env = append(p.env, "C="+name)
	text := readFile(t, "../../fixtures/templates/"+flavor+".yaml")
	for old, replacement := range instead {
		text = strings.Replace(text, old, replacement, 1)
	}
	values := template.Variables{
		"CLUSTER_NAME":                name,
		"KUBERNETES_VERSION":          "v1.34.3",
		"CONTROL_PLANE_MACHINE_COUNT": "1",
		"WORKER_MACHINE_COUNT":        "1",
		"CAPSIZE_ENDPOINT_POLICY":     "recover",
	}
	maps.Copy(values, variables)
	objects, err := template.Render([]byte(text), values.Lookup)
	check(t, err)
	p.run("kubectl", "create", "namespace", name)
	for _, o := range objects {
		o.SetNamespace(name)
		check(t, p.management.Create(t.Context(), o))
	}
	return p
}

func (p patient) script(text string) {
	p.Helper()
	functions := absolute(p.T, "testdata/sick-clusters.sh")
	p.run("CAPSIZE="+binary(p.T), "timeout", "5m", "sh", "-c", `. "$0"; `+text, functions)
}

// examine returns the tree and the steps of the Cluster, or of the object that the arguments name.
func (p patient) examine(args ...string) *diagnosis.Diagnosis {
	p.Helper()
	if len(args) == 0 {
		args = []string{"cluster/" + p.name}
	}
	return p.explain(append([]string{"-n", p.name, "--workload"}, args...)...)
}

// await examines the Cluster until a test passes.
func (p patient) await(what string, test func(*diagnosis.Diagnosis) bool) *diagnosis.Diagnosis {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 5*time.Minute)
	defer cancel()
	var d *diagnosis.Diagnosis
	err := kube.Poll(ctx, 5*time.Second, func(context.Context) error {
		if d = p.examine(); !test(d) {
			return errors.New("not yet")
		}
		return nil
	})
	if err != nil {
		p.dump(p.ArtifactDir())
		p.Fatalf("want %s, got:\n%s", what, d)
	}
	return d
}

func isHealthy(d *diagnosis.Diagnosis) bool {
	return len(d.Trees) == 1 && d.Trees[0].State == diagnosis.Healthy
}

func hasGone(d *diagnosis.Diagnosis) bool { return len(d.Trees) == 0 }

// rootsOf returns each root cause as "KIND REASON", in order.
func rootsOf(d *diagnosis.Diagnosis) []string {
	var roots []string
	for _, root := range d.Roots() {
		for _, cause := range root.Causes {
			roots = append(roots, root.Kind+" "+cause.Reason)
		}
	}
	return slices.Sorted(slices.Values(roots))
}

// machines returns the names of the worker Machines, or else of the control plane's.
func (p patient) machines(role string) []string {
	selector := kube.ControlPlaneLabel
	if role == "worker" {
		selector = "!" + selector
	}
	names := "jsonpath={.items[*].metadata.name}"
	return strings.Fields(p.run("kubectl", "-n", p.name, "get", "machines", "-l", selector, "-o", names))
}

// dump writes the namespace's objects as Cluster API's e2e suites do.
func (p patient) dump(dir string) {
	connection, _, err := runner.Open(p.Context(), p.kubeconfig, "", func(string) {})
	check(p.T, err)
	objects, _, err := connection.Scan(p.Context())
	check(p.T, err)
	for _, o := range objects {
		if o.GetNamespace() != p.name || kube.IsBuiltInGroup(o.GroupVersionKind().Group) {
			continue
		}
		folder := filepath.Join(dir, "clusters", "bootstrap", "resources", p.name, o.GetKind())
		check(p.T, os.MkdirAll(folder, 0o750))
		data, err := yaml.Marshal(o)
		check(p.T, err)
		check(p.T, os.WriteFile(filepath.Join(folder, o.GetName()+".yaml"), data, 0o600))
	}
}

func (p patient) host() *hostapi.Host {
	config, err := clientcmd.LoadFromFile(p.kubeconfig)
	check(p.T, err)
	host, err := hostapi.HostOf(config)
	check(p.T, err)
	return host
}

func (p patient) workload() client.Client {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: p.name, Name: p.name + "-kubeconfig"}
	check(p.T, p.management.Get(p.Context(), key, &secret))
	config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["value"])
	check(p.T, err)
	config.Dial = p.host().Dial
	config.ContentType = "application/json"
	workload, err := client.New(config, client.Options{})
	check(p.T, err)
	return workload
}

func (p patient) workerNode() string {
	worker := "machine/" + p.machines("worker")[0]
	return p.run("kubectl", "-n", p.name, "get", worker, "-o", "jsonpath={.status.nodeRef.name}")
}
