package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// runAgainst begins a run whose API server is a handler.
func runAgainst(t *testing.T, handler http.HandlerFunc) (r *run, observing context.Context) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	typed, err := client.New(config, client.Options{Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	e := &Env{Client: typed}
	e.Dynamic = dynamic.NewForConfigOrDie(config)
	provider := &Provider{Intervals: e2econfig.Intervals{"default/" + e2econfig.WaitFault: {"1m"}}}
	r, observing, stop := e.begin(t.Context(), Job{Provider: provider, Namespace: "ns", ClusterNames: []string{"c"}})
	t.Cleanup(stop)
	return r, observing
}

func forbid(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }

func reply(w http.ResponseWriter, kind, items string) {
	w.Header().Set("Content-Type", "application/json")
	const list = `{"apiVersion": "v1", "kind": %q, "metadata": {"resourceVersion": "7"}, "items": [%s]}`
	_, _ = fmt.Fprintf(w, list, kind, items)
}

func TestThisMachinesLoadCountsOnlyIfTheControllersRunOnIt(t *testing.T) {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		t.Skip("only Linux reports its load")
	}
	for kernel, want := range map[string]bool{strings.TrimSpace(string(bootID)): true, "elsewhere": false} {
		r, _ := runAgainst(t, func(w http.ResponseWriter, _ *http.Request) {
			reply(w, "NodeList", fmt.Sprintf(`{"status": {"nodeInfo": {"bootID": %q}}}`, kernel))
		})
		if err := r.locateControllers(t.Context()); err != nil {
			t.Fatal(err)
		}
		r.inContainer = false
		r.sampleLoad(t.Context())
		r.sampleLoad(t.Context())
		// The thread that takes the sample is always runnable.
		if load := r.recorder.SoFar().Events[0].Load; (load.Runnable > 0) != want {
			t.Errorf("with Nodes on the kernel %s: got %+v", kernel, load)
		}
	}
}

func TestAHostsCrowdDoesNotCountInAContainer(t *testing.T) {
	r, _ := runAgainst(t, forbid)
	r.cores = 1
	r.inContainer = process.InContainer(fstest.MapFS{"sys/fs/cgroup/cgroup.type": {}})
	r.sampleLoad(t.Context())
	r.sampleLoad(t.Context())
	if load := r.recorder.SoFar().Events[0].Load; load.Runnable > 0 {
		t.Errorf("got %+v", load)
	}
	if process.InContainer(fstest.MapFS{"sys/fs/cgroup/cpu.pressure": {}}) {
		t.Error("a machine's own root group was taken for a container's")
	}
}

func TestABrokenWatchIsInTheRecordUntilItListsAgain(t *testing.T) {
	var fixed atomic.Bool
	r, observing := runAgainst(t, func(w http.ResponseWriter, request *http.Request) {
		switch query := request.URL.Query(); {
		case !fixed.Load():
			forbid(w, request)
		case query.Has("watch"):
			_ = http.NewResponseController(w).Flush()
			<-request.Context().Done()
		default:
			reply(w, "SecretList", "")
		}
	})
	secrets := watch{resource: corev1.SchemeGroupVersion.WithResource("secrets"), onEvent: r.recordEvent}
	if err := startInformer(observing, r, secrets); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := r.Within(t.Context(), e2econfig.WaitFault)
	defer cancel()
	if err := r.AwaitState(ctx, func(s *timeline.State) bool { return s.Blind["secrets"] != "" }); err != nil {
		t.Fatalf("it was never recorded as broken: %v", err)
	}
	fixed.Store(true)
	if err := r.AwaitState(ctx, func(s *timeline.State) bool { return len(s.Blind) == 0 }); err != nil {
		t.Errorf("it was never recorded as fixed: %v", err)
	}
}

// An informer reports neither of these as an error, but backs off for up to half a minute.
func TestAWatchThatIsCutOrThrottledIsInTheRecord(t *testing.T) {
	for name, status := range map[string]int{"cut": http.StatusOK, "throttled": http.StatusTooManyRequests} {
		t.Run(name, func(t *testing.T) {
			r, observing := runAgainst(t, func(w http.ResponseWriter, request *http.Request) {
				switch query := request.URL.Query(); {
				case query.Has("sendInitialEvents"):
					t.Error("the listing was asked for as a stream")
				case query.Has("watch"):
					w.WriteHeader(status)
				default:
					reply(w, "SecretList", "")
				}
			})
			secrets := watch{resource: corev1.SchemeGroupVersion.WithResource("secrets"), onEvent: r.recordEvent}
			if err := startInformer(observing, r, secrets); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := r.Within(t.Context(), e2econfig.WaitFault)
			defer cancel()
			if err := r.AwaitState(ctx, func(s *timeline.State) bool { return s.Blind["secrets"] != "" }); err != nil {
				t.Errorf("it was never recorded as broken: %v", err)
			}
		})
	}
}

func TestAProbeThatCannotBeMadeEndsTheLastSuccess(t *testing.T) {
	r, _ := runAgainst(t, forbid)
	r.probe(t.Context(), "ns", "c")
	if events := r.recorder.SoFar().Events; len(events) > 0 {
		t.Errorf("a cluster that is coming up got %+v", events[0].Probe)
	}
	r.recorder.Record(timeline.Event{Probe: &timeline.Probe{Cluster: "c"}})
	r.probe(t.Context(), "ns", "c")
	if r.Holds(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Ready}) {
		t.Error("the endpoint still counts as answering")
	}
}

func TestAListingThatFailsIsAnError(t *testing.T) {
	r, _ := runAgainst(t, forbid)
	if _, err := r.secretsIn(t.Context(), "system"); err == nil {
		t.Error("Secrets that cannot be listed would stay unredacted")
	}

	failure := errors.New("the task list is down")
	r.Provider.Catalog = faults.NewCatalog(nil)
	r.Scenario.Steps = []chaos.Step{{Inject: faults.RecordWrites}}
	r.Provider.Inventory = func(context.Context) ([]chaos.Resource, error) { return nil, nil }
	r.Provider.Calls = func(context.Context, string) ([]string, error) { return nil, failure }
	_, err := r.Inventory(t.Context())
	recorded := slices.ContainsFunc(r.recorder.SoFar().Events, func(e timeline.Event) bool {
		return e.Inventory.Error != ""
	})
	if !errors.Is(err, failure) || !recorded {
		t.Errorf("for the calls to the cloud: got %v, recorded %t", err, recorded)
	}
}

func TestACountOfAnUnknownKindNamesTheNearest(t *testing.T) {
	r, _ := runAgainst(t, forbid)
	r.Kinds = []kube.Kind{{Name: "Machine", Namespaced: true}, {Name: "ConfigMap", Namespaced: true}}
	r.Scenario.Steps = []chaos.Step{{Counts: map[string]int{"ConfigMap": 0, "total": 0, "inventory/VM": 0}}}
	if err := r.checkCounts(); err != nil || !r.watchesInScenario(r.Kinds[1]) {
		t.Errorf("a kind that is counted must be watched: %v", err)
	}
	r.Scenario.Steps[0].Counts["finalized/Mashine"] = 0
	if err := r.checkCounts(); !strings.Contains(fmt.Sprint(err), `"Machine"`) {
		t.Errorf("got %v", err)
	}
}

// startInformer does not wait for a first listing, which these tests never allow.
func startInformer(ctx context.Context, r *run, w watch) error {
	informer, _, err := r.newInformer(r.Env, w)
	if err == nil {
		r.observers.Go(func() { informer.RunWithContext(ctx) })
	}
	return err
}
