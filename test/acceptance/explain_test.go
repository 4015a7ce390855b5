//go:build e2e && linux

package acceptance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/explain"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func expectRoot(t *testing.T, d *diagnosis.Diagnosis, kind, reason, text string) {
	t.Helper()
	if d == nil {
		t.Fatal("there is no diagnosis")
	}
	for _, root := range d.Roots() {
		if root.Kind != kind || !slices.ContainsFunc(root.Causes, func(c diagnosis.Cause) bool { return c.Reason == reason && strings.Contains(c.Message, text) }) {
			t.Errorf("want no root cause but %s %s with %q, got:\n%s", kind, reason, text, d)
			return
		}
	}
	if len(d.Roots()) == 0 {
		t.Errorf("there is no root cause:\n%s", d)
	}
}

// hang keeps the first tree. Other violations, such as of order, have trees of their own.
func hang(d *diagnosis.Diagnosis) *diagnosis.Diagnosis {
	return &diagnosis.Diagnosis{Trees: d.Trees[:1]}
}

// An operator has capsize and kubectl, and a cluster to use them on.
type operator struct {
	shell
	kubeconfig string
}

func newOperator(t *testing.T, kubeconfig string) operator {
	store, err := assets.NewStore("", func(string) {})
	check(t, err)
	kubectl, err := store.Path(t.Context(), assets.Kubernetes("kubectl"))
	check(t, err)
	return operator{kubeconfig: kubeconfig, shell: shell{T: t, dir: t.TempDir(),
		env: []string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + t.TempDir(), "PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH")}}}
}

func (o operator) explain(args ...string) *diagnosis.Diagnosis {
	o.Helper()
	var d diagnosis.Diagnosis
	check(o.T, json.Unmarshal([]byte(o.run(append([]string{binary(o.T), "explain", "-o", "json"}, args...)...)), &d))
	return &d
}

// follow runs the printed commands, with or without the last resorts, and sees the namespace's clusters go.
func (o operator) follow(d *diagnosis.Diagnosis, namespace string, lastResort bool) {
	o.Helper()
	for _, step := range d.WayOut {
		if step.Command != "" && (lastResort || !step.LastResort) {
			o.run("sh", "-c", step.Command)
		}
	}
	eventually(o.T, 2*time.Minute, func() error {
		if left := o.run("kubectl", "-n", namespace, "get", "clusters", "-o", "name"); left != "" {
			return fmt.Errorf("the way out left %s:\n%s", left, d)
		}
		return nil
	})
}

func namespaceOf(t *testing.T, r *invocation, result framework.Result) string {
	record, err := timeline.ReadFile(filepath.Join(r.dir, "_artifacts", result.Folder, timeline.File))
	check(t, err)
	return record.Namespace
}

// The catalogue's own would try the workaround.
const unknownKindLeft = `{formatVersion: 1, kind: Scenario, name: infraref/unknown-kind/left,
  steps: [{inject: unknown-infra-kind}, {create: Manifest}, {confirm: unknown-infra-kind}, {delete: Cluster}, {delete: Namespace}, {when: Cluster gone}]}`

// Each hang is made by a scenario that is then kept or killed, so that the way out has it to work on.
func TestExplainTheKnownIssuesAndFollowTheWayOut(t *testing.T) {
	t.Parallel()
	cluster := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	cluster.awaitOutput("ready;")
	o, cache := newOperator(t, filepath.Join(cluster.dir, "out")), "CAPSIZE_CACHE_DIR="+t.TempDir()
	run := func(args ...string) *invocation {
		return prepare(t, map[string]string{"kind.yaml": unknownKindLeft}, append([]string{"run", "--backend=existing", "--kubeconfig=" + o.kubeconfig, "--skip-cleanup"}, args...)...).start(cache)
	}
	kept, killed := run("order/orphaned-machine", "order/infra-first"), run("kind.yaml", "infraref/delete-forbidden")

	killed.awaitOutput("delete-forbidden: saw ControlPlane gone")
	check(t, killed.cmd.Process.Kill())
	killed.expectExit(-1)
	namespace := func(scenario string) string {
		return namespaceOf(t, killed, framework.Result{Folder: "scenarios/capd-inmemory/" + scenario + "/1"})
	}
	unknown := o.explain("namespace/" + namespace("infraref/unknown-kind/left"))
	expectRoot(t, unknown, "Cluster", "UnknownKind", "NoSuchCluster")
	t.Log(unknown)
	// This is why the scenario is opt-in beside other people's controllers.
	if out, err := o.try("kubectl", "get", "clusters.v1beta1.cluster.x-k8s.io", "--all-namespaces"); err == nil {
		t.Errorf("Clusters can be listed as v1beta1 beside an unknown kind:\n%s", out)
	}
	o.follow(unknown, namespace("infraref/unknown-kind/left"), false)

	forbidden := namespace("infraref/delete-forbidden")
	name := "cluster/c-" + forbidden[strings.LastIndex(forbidden, "-")+1:]
	var denied *diagnosis.Diagnosis
	eventually(t, time.Minute, func() error {
		if denied = o.explain("-n", forbidden, name); denied.Trees[0].LoggedError == "" {
			return errors.New("core has not tried the delete yet")
		}
		return nil
	})
	expectRoot(t, denied, "DevCluster", "DeleteDenied", "capsize denies this delete")
	t.Log(denied)

	// With the right to read one namespace's CAPI objects and nothing else, it says what it could not see.
	o.run("kubectl", "-n", forbidden, "create", "role", "reader", "--verb=get,list", "--resource=clusters.cluster.x-k8s.io,devclusters")
	o.run("kubectl", "-n", forbidden, "create", "rolebinding", "reader", "--role=reader", "--user=reader")
	if partial := o.explain("--as=reader", "-n", forbidden, name); len(partial.Roots()) != 1 || !strings.Contains(partial.String(), "Not seen: admission policies: forbidden") {
		t.Errorf("with partial rights:\n%s", partial)
	}
	if out, err := o.try(binary(t), "explain", "--as=nobody", "-n", forbidden, name); err == nil || !strings.Contains(out, "cannot be read") {
		t.Errorf("with no rights: %v\n%s", err, out)
	}
	o.follow(denied, forbidden, false)

	if out, err := o.try(binary(t), "report", filepath.Join(killed.dir, "_artifacts")); err == nil || !strings.Contains(out, "0 fail, 3 inconclusive") {
		t.Errorf("the killed run: %v\n%s", err, out)
	}

	kept.expectExit(0)
	for _, test := range []struct {
		scenario, kind, reason string
		lastResort             bool
	}{{"order/orphaned-machine", "Machine", "OwnerGone", false}, {"order/infra-first", "DevMachine", "InfraClusterGone", true}} {
		result := kept.result(test.scenario)
		t.Log(report.Details(result))
		expectRoot(t, hang(result.Diagnosis), test.kind, test.reason, "is gone")
		expectRoot(t, hang(o.explain(filepath.Join(kept.dir, "_artifacts", result.Folder))), test.kind, test.reason, "is gone")
		o.follow(result.Diagnosis, namespaceOf(t, kept, result), test.lastResort)
	}
}

const deadWebhook = `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: audit}, webhooks: [{name: audit.example.com,
  admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: absent}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gated}},
  rules: [{apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [clusters]}]}]}`

// crowd makes deleting Clusters that only a foreign finalizer holds. They are paused, so that they cost core little.
func crowd(t testing.TB, management client.Client, namespace string, from, to int) {
	for n := from; n < to; n++ {
		cluster := &unstructured.Unstructured{Object: map[string]any{"apiVersion": kube.CoreGroup + "/v1beta2", "kind": "Cluster",
			"metadata": map[string]any{"namespace": namespace, "name": fmt.Sprint("c", n), "finalizers": []any{"example.com/backup"}},
			"spec":     map[string]any{"paused": true, "infrastructureRef": map[string]any{"apiGroup": "infrastructure." + kube.CoreGroup, "kind": "DevCluster", "name": "none"}}}}
		if err := cmp.Or(management.Create(t.Context(), cluster), management.Delete(t.Context(), cluster)); err != nil {
			t.Fatal(err)
		}
	}
}

// counting notes the requests that are made through a kubeconfig.
type counting struct {
	kubeconfigLoader
	mu      sync.Mutex
	methods map[string]int
}

type kubeconfigLoader = clientcmd.ClientConfig

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (c *counting) ClientConfig() (*rest.Config, error) {
	config, err := c.kubeconfigLoader.ClientConfig()
	if err == nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				c.mu.Lock()
				c.methods[r.Method]++
				c.mu.Unlock()
				return next.RoundTrip(r)
			})
		})
	}
	return config, err
}

func explainAll(t testing.TB, kubeconfig string) (trees int, methods map[string]int) {
	loader := &counting{methods: map[string]int{},
		kubeconfigLoader: clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, &clientcmd.ConfigOverrides{})}
	question, _ := explain.Parse(nil, true)
	answer, err := question.OfCluster(t.Context(), loader, nil)
	if err != nil {
		t.Fatal(err)
	}
	return len(answer.Trees), loader.methods
}

func TestExplainHangsThatNoScenarioHas(t *testing.T) {
	t.Parallel()
	cluster := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	management, o := cluster.client(), newOperator(t, filepath.Join(cluster.dir, "out"))

	crowd(t, management, "default", 0, 1)
	_, few := explainAll(t, o.kubeconfig)
	crowd(t, management, "default", 1, 200)
	if trees, many := explainAll(t, o.kubeconfig); trees != 200 || !maps.Equal(few, many) || len(many) != 1 || many[http.MethodGet] == 0 {
		t.Errorf("one cluster took the requests %v, and %d took %v", few, trees, many)
	}

	o.run("kubectl", "create", "namespace", "gated")
	crowd(t, management, "gated", 0, 1)
	check(t, os.WriteFile(filepath.Join(o.dir, "webhook.yaml"), []byte(deadWebhook), 0o600))
	o.run("kubectl", "create", "-f", "webhook.yaml")
	d := o.explain("-n", "gated", "cluster", "c0")
	expectRoot(t, d, "Cluster", "WebhookDown", "default/absent, has no ready endpoint")
	expectRoot(t, d, "Cluster", "ForeignFinalizer", "example.com/backup")
	t.Log(d)

	bystander := strings.TrimSpace(o.run("kubectl", "get", "namespaces", "-l", kube.OwnedLabel, "-o", "jsonpath={.items[0].metadata.name}"))
	awaitAvailable(t, management, bystander)
	cluster.signal("kubeadm-control-plane-manager", syscall.SIGSTOP)
	o.run("kubectl", "-n", bystander, "delete", "kubeadmcontrolplanes", "--all", "--wait=false")
	d = o.explain("-n", bystander, "kcp/"+bystander+"-cp")
	cluster.signal("kubeadm-control-plane-manager", syscall.SIGCONT)
	expectRoot(t, d, "KubeadmControlPlane", "ControllerDown", "capi-kubeadm-control-plane-controller-manager")
}

// BenchmarkExplain sets `explain -A` with 200 deleting clusters beside the same with one.
func BenchmarkExplain(b *testing.B) {
	provider, err := framework.LoadProvider("capd-inmemory")
	var env *framework.Environment
	if err == nil {
		env, err = framework.Start(b.Context(), framework.Options{Providers: []*framework.Provider{provider}, Executable: "../../bin/capsize", Artifacts: b.TempDir()})
	}
	if err != nil {
		b.Fatal(err)
	}
	defer env.Close(context.WithoutCancel(b.Context()))
	connection, _, err := runner.Open(b.Context(), env.Kubeconfig(), "", func(string) {})
	if err != nil {
		b.Fatal(err)
	}
	made := 0
	for _, clusters := range []int{1, 200} {
		crowd(b, connection.Client, "default", made, clusters)
		made = clusters
		b.Run(strconv.Itoa(clusters), func(b *testing.B) {
			for b.Loop() {
				_, methods := explainAll(b, env.Kubeconfig())
				b.ReportMetric(float64(methods[http.MethodGet]), "requests/op")
			}
		})
	}
}
