//go:build e2e && linux

package acceptance

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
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
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/report"
)

// Each hang is made by a scenario that is then kept or killed, so that the way out has it to work on.
func TestExplainTheKnownIssuesAndFollowTheWayOut(t *testing.T) {
	t.Parallel()
	cluster := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	cluster.awaitOutput("ready;")
	o := newOperator(t, cluster.kubeconfig())
	cache := "CAPSIZE_CACHE_DIR=" + t.TempDir()
	files := map[string]string{"kind.yaml": readFile(t, "testdata/unknown-kind.yaml")}
	run := func(scenarios ...string) *invocation {
		args := []string{"run", "--backend=existing", "--kubeconfig=" + o.kubeconfig, "--skip-cleanup"}
		return prepare(t, files, append(args, scenarios...)...).start(cache)
	}
	kept := run("order/orphaned-machine", "order/infra-first")
	killed := run("kind.yaml", "infraref/delete-forbidden")

	killed.awaitOutput("delete-forbidden: saw ControlPlane gone")
	check(t, killed.cmd.Process.Kill())
	killed.expectExit(-1)
	namespace := func(scenario string) string {
		return namespaceOf(t, killed, framework.Result{Folder: "scenarios/capd-inmemory/" + scenario + "/1"})
	}
	explainUnknownKind(t, o, namespace("infraref/unknown-kind/left"))
	explainDeniedDelete(t, o, namespace("infraref/delete-forbidden"))
	out, err := o.try(binary(t), "report", filepath.Join(killed.dir, "_artifacts"))
	if err == nil || !strings.Contains(out, "0 fail, 3 inconclusive") {
		t.Errorf("the killed run: %v\n%s", err, out)
	}

	kept.expectExit(0)
	for _, test := range []struct {
		scenario, kind, reason string
		lastResort             bool
	}{
		{scenario: "order/orphaned-machine", kind: "Machine", reason: "OwnerGone"},
		{scenario: "order/infra-first", kind: "DevMachine", reason: "InfraClusterGone", lastResort: true},
	} {
		result := kept.result(test.scenario)
		t.Log(report.Details(result))
		expectRoot(t, hang(result.Diagnosis), test.kind, test.reason, "is gone")
		fromRecord := o.explain(filepath.Join(kept.dir, "_artifacts", result.Folder))
		expectRoot(t, hang(fromRecord), test.kind, test.reason, "is gone")
		o.follow(result.Diagnosis, namespaceOf(t, kept, result), test.lastResort)
	}
}

func explainUnknownKind(t *testing.T, o operator, namespace string) {
	unknown := o.explain("namespace/" + namespace)
	expectRoot(t, unknown, "Cluster", "UnknownKind", "NoSuchCluster")
	t.Log(unknown)
	// This is why the scenario is opt-in beside other people's controllers.
	if out, err := o.try("kubectl", "get", "clusters.v1beta1.cluster.x-k8s.io", "--all-namespaces"); err == nil {
		t.Errorf("Clusters can be listed as v1beta1 beside an unknown kind:\n%s", out)
	}
	o.follow(unknown, namespace, false)
}

func explainDeniedDelete(t *testing.T, o operator, namespace string) {
	name := "cluster/c-" + namespace[strings.LastIndex(namespace, "-")+1:]
	var denied *diagnosis.Diagnosis
	eventually(t, time.Minute, func() error {
		denied = o.explain("-n", namespace, name)
		if denied.Trees[0].LoggedError == "" {
			return errors.New("core has not tried the delete yet")
		}
		return nil
	})
	expectRoot(t, denied, "DevCluster", "DeleteDenied", "capsize denies this delete")
	t.Log(denied)

	// With the right to read one namespace's CAPI objects and nothing else, it says what it could not see.
	o.run("kubectl", "-n", namespace, "create", "role", "reader",
		"--verb=get,list", "--resource=clusters.cluster.x-k8s.io,devclusters")
	o.run("kubectl", "-n", namespace, "create", "rolebinding", "reader", "--role=reader", "--user=reader")
	partial := o.explain("--as=reader", "-n", namespace, name)
	if len(partial.Roots()) != 1 || !strings.Contains(partial.String(), "Not seen: admission policies: forbidden") {
		t.Errorf("with partial rights:\n%s", partial)
	}
	out, err := o.try(binary(t), "explain", "--as=nobody", "-n", namespace, name)
	if err == nil || !strings.Contains(out, "cannot be read") {
		t.Errorf("with no rights: %v\n%s", err, out)
	}
	o.follow(denied, namespace, false)
}

// crowd makes deleting Clusters that only a foreign finalizer holds. They are paused, so that they cost core little.
func crowd(t testing.TB, management client.Client, namespace string, from, to int) {
	for n := from; n < to; n++ {
		cluster := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": kube.CoreGroup + "/v1beta2",
			"kind":       "Cluster",
			"metadata": map[string]any{
				"namespace":  namespace,
				"name":       fmt.Sprint("c", n),
				"finalizers": []any{"example.com/backup"},
			},
			"spec": map[string]any{
				"paused": true,
				"infrastructureRef": map[string]any{
					"apiGroup": "infrastructure." + kube.CoreGroup,
					"kind":     "DevCluster",
					"name":     "none",
				},
			},
		}}
		check(t, management.Create(t.Context(), cluster))
		check(t, management.Delete(t.Context(), cluster))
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
	if err != nil {
		return nil, err
	}
	config.Wrap(c.countRequests)
	return config, nil
}

func (c *counting) countRequests(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		c.mu.Lock()
		c.methods[r.Method]++
		c.mu.Unlock()
		return next.RoundTrip(r)
	})
}

// explainAll does as `explain -A`, and counts its requests by method.
func explainAll(t testing.TB, kubeconfig string) (trees int, methods map[string]int) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}
	loader := &counting{
		kubeconfigLoader: clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}),
		methods:          map[string]int{},
	}
	request, err := explain.Parse(nil, true)
	check(t, err)
	answer, err := request.OfCluster(t.Context(), loader, nil)
	check(t, err)
	return len(answer.Trees), loader.methods
}

func TestExplainHangsThatNoScenarioHas(t *testing.T) {
	t.Parallel()
	cluster := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	management := cluster.client()
	o := newOperator(t, cluster.kubeconfig())

	crowd(t, management, "default", 0, 1)
	_, few := explainAll(t, o.kubeconfig)
	crowd(t, management, "default", 1, 200)
	trees, many := explainAll(t, o.kubeconfig)
	onlyReads := len(many) == 1 && many[http.MethodGet] > 0
	if trees != 200 || !maps.Equal(few, many) || !onlyReads {
		t.Errorf("one cluster took the requests %v, and %d took %v", few, trees, many)
	}

	o.run("kubectl", "create", "namespace", "gated")
	crowd(t, management, "gated", 0, 1)
	o.run("kubectl", "create", "-f", absolute(t, "testdata/dead-webhook.yaml"))
	d := o.explain("-n", "gated", "cluster", "c0")
	expectRoot(t, d, "Cluster", "WebhookDown", "default/absent, has no ready endpoint")
	// The finalizer's owner gets time for as long as the Cluster's own controller has not finished.
	d = o.explain("-n", "gated", "cluster", "c0", "--stuck-after=0")
	expectRoot(t, d, "Cluster", "ForeignFinalizer", "example.com/backup")
	t.Log(d)

	found := o.run("kubectl", "get", "namespaces", "-l", kube.OwnedLabel, "-o", "jsonpath={.items[0].metadata.name}")
	bystander := strings.TrimSpace(found)
	awaitAvailable(t, management, bystander)
	cluster.signal("kubeadm-control-plane-manager", syscall.SIGSTOP)
	o.run("kubectl", "-n", bystander, "delete", "kubeadmcontrolplanes", "--all", "--wait=false")
	d = o.explain("-n", bystander, "kcp/"+bystander+"-cp")
	cluster.signal("kubeadm-control-plane-manager", syscall.SIGCONT)
	expectRoot(t, d, "KubeadmControlPlane", "ControllerDown", "capi-kubeadm-control-plane-controller-manager")
}

// BenchmarkExplain sets `explain -A` with 200 deleting clusters beside the same with one.
func BenchmarkExplain(b *testing.B) {
	env, connection := startToMeasure(b)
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
