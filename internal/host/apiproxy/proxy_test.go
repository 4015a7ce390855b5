package apiproxy

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	machinePath   = "/apis/cluster.x-k8s.io/v1beta2/namespaces/%s/machines/m"
	addsFinalizer = "patch Machine cluster +finalizer"
)

// A rig has the proxy before a server that only counts writes and echoes them.
type rig struct {
	*Proxy
	carriedOut, kills atomic.Int32
	// conflict has the server refuse the next write.
	conflict atomic.Bool
}

func newRig(t *testing.T) *rig {
	r := &rig{}
	server := httptest.NewServer(http.HandlerFunc(r.echo))
	t.Cleanup(server.Close)
	address := &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
	r.Proxy = New(address, server.Client().Transport, []kube.Kind{
		{Name: "Machine", Resource: schema.GroupVersionResource{Group: kube.CoreGroup, Resource: "machines"}},
		{Name: "MachineSet", Resource: schema.GroupVersionResource{Group: kube.CoreGroup, Resource: "machinesets"}},
		{Name: "Namespace", Resource: schema.GroupVersionResource{Resource: "namespaces"}},
		{Name: "Pod", Resource: schema.GroupVersionResource{Resource: "pods"}},
	})
	r.Admit("token", Manager{
		Name: "core",
		Kill: func(context.Context) error {
			r.kills.Add(1)
			return nil
		},
		AwaitReady: func(context.Context) error { return nil },
	})
	return r
}

func (r *rig) echo(w http.ResponseWriter, request *http.Request) {
	if r.conflict.Swap(false) {
		w.WriteHeader(http.StatusConflict)
		return
	}
	r.carriedOut.Add(1)
	_, _ = io.Copy(w, request.Body)
}

// do makes a request as the manager "core", and returns the status of the reply.
func (r *rig) do(ctx context.Context, method, path, body string) int {
	request := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer token")
	reply := httptest.NewRecorder()
	r.ServeHTTP(reply, request)
	return reply.Code
}

func (r *rig) addFinalizer(ctx context.Context, namespace string) int {
	return r.do(ctx, http.MethodPatch, fmt.Sprintf(machinePath, namespace), `{"metadata": {"finalizers": ["a"]}}`)
}

// watch returns a function that waits for the next write in a namespace.
func (r *rig) watch(t *testing.T, namespace string) func() timeline.Write {
	next, stop := iter.Pull(r.Watch(t.Context(), namespace))
	t.Cleanup(stop)
	return func() timeline.Write {
		write, _ := next()
		return write
	}
}

// arm watches a namespace, and has a fault wait there for addFinalizer.
func (r *rig) arm(t *testing.T, namespace, fault string) func() timeline.Write {
	next := r.watch(t, namespace)
	if err := r.Intercept(namespace, hostapi.Rule{Fault: fault, Write: addsFinalizer}, true); err != nil {
		t.Fatal(err)
	}
	return next
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// onTheWay calls hook with each request that is about to reach the server.
func (r *rig) onTheWay(hook func(*http.Request)) {
	server := r.forward.Transport
	r.forward.Transport = transport(func(request *http.Request) (*http.Response, error) {
		hook(request)
		return server.RoundTrip(request)
	})
}

func TestEachFaultMeetsOneWriteOfOneNamespace(t *testing.T) {
	for fault, want := range map[string]string{
		hostapi.RefuseWrite:     "503, carried out 0, kills 0",
		hostapi.LoseWriteReply:  "504, carried out 1, kills 0",
		hostapi.KillBeforeWrite: "503, carried out 0, kills 1",
		hostapi.KillAfterWrite:  "503, carried out 1, kills 1",
	} {
		t.Run(fault, func(t *testing.T) {
			r := newRig(t)
			next := r.arm(t, "ours", fault)
			if code := r.addFinalizer(t.Context(), "theirs"); code != http.StatusOK {
				t.Errorf("another namespace got %d", code)
			}
			code := r.addFinalizer(t.Context(), "ours")
			got := fmt.Sprintf("%d, carried out %d, kills %d", code, r.carriedOut.Load()-1, r.kills.Load())
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if write := next(); write.Fault != fault || write.By != "core" {
				t.Errorf("got %+v", write)
			}
			if code := r.addFinalizer(t.Context(), "ours"); code != http.StatusOK {
				t.Errorf("the next write got %d", code)
			}
		})
	}
}

func TestAWriteThatFailsByItselfDoesNotSpendTheFault(t *testing.T) {
	r := newRig(t)
	r.arm(t, "ours", hostapi.LoseWriteReply)
	r.conflict.Store(true)
	first := r.addFinalizer(t.Context(), "ours")
	second := r.addFinalizer(t.Context(), "ours")
	if first != http.StatusConflict || second != http.StatusGatewayTimeout {
		t.Errorf("got %d and %d", first, second)
	}
}

func TestAHeldWriteGoesOnWhenLifted(t *testing.T) {
	r := newRig(t)
	next := r.arm(t, "ours", hostapi.HoldWrite)
	done := make(chan int)
	go func() { done <- r.addFinalizer(t.Context(), "ours") }()
	if write := next(); write.Fault != hostapi.HoldWrite || r.carriedOut.Load() != 0 {
		t.Fatalf("got %+v", write)
	}
	if err := r.Intercept("ours", hostapi.Rule{Fault: hostapi.HoldWrite, Write: addsFinalizer}, false); err != nil {
		t.Fatal(err)
	}
	if code := <-done; code != http.StatusOK || r.carriedOut.Load() != 1 {
		t.Errorf("got %d, with %d carried out", code, r.carriedOut.Load())
	}
}

func TestAWriteThatOvertakesTheReplyToItsCreateStillHasItsRole(t *testing.T) {
	r := newRig(t)
	next := r.watch(t, "ours")
	var patching sync.WaitGroup
	patch := func() { r.addFinalizer(t.Context(), "ours") }
	r.onTheWay(func(request *http.Request) {
		if request.Method != http.MethodPost {
			return
		}
		patching.Go(patch)
		// Go on once the patch waits for this create, or has gone by.
		creating := &r.watches["ours"].creating
		for r.carriedOut.Load() == 0 && creating.TryRLock() {
			creating.RUnlock()
			runtime.Gosched()
		}
	})
	const machine = `{"metadata": {"name": "m", "uid": "1", "labels": {"cluster.x-k8s.io/control-plane": ""}}}`
	r.do(t.Context(), http.MethodPost, path.Dir(fmt.Sprintf(machinePath, "ours")), machine)
	patching.Wait()
	for range 2 {
		if write := next(); write.Role != "control-plane" {
			t.Errorf("got %+v", write)
		}
	}
}

func TestAWriteWhoseManagerDiesOnTheWayStillMeetsItsFault(t *testing.T) {
	r := newRig(t)
	r.arm(t, "ours", hostapi.LoseWriteReply)
	alive, die := context.WithCancel(t.Context())
	defer die()
	r.onTheWay(func(*http.Request) { die() })
	if code := r.addFinalizer(alive, "ours"); code != http.StatusGatewayTimeout || r.carriedOut.Load() != 1 {
		t.Errorf("got %d, with %d carried out", code, r.carriedOut.Load())
	}
}

func TestOneKillServesEveryClusterThatWaitsForIt(t *testing.T) {
	r := newRig(t)
	namespaces := []string{"one", "two", "three"}
	for _, namespace := range namespaces {
		r.arm(t, namespace, hostapi.KillBeforeWrite)
	}
	var writing sync.WaitGroup
	for _, namespace := range namespaces {
		writing.Go(func() { r.addFinalizer(t.Context(), namespace) })
	}
	writing.Wait()
	if r.kills.Load() != 1 || r.carriedOut.Load() != 0 {
		t.Errorf("%d kills, and %d writes carried out", r.kills.Load(), r.carriedOut.Load())
	}
}

func TestStackedFaultsEachMeetAWriteOfTheirOwn(t *testing.T) {
	r := newRig(t)
	next := r.watch(t, "ours")
	for _, injection := range []int{1, 2} {
		rule := hostapi.Rule{Fault: hostapi.RefuseWrite, Write: addsFinalizer, Injection: injection}
		if err := r.Intercept("ours", rule, true); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range []int{1, 2, 0} {
		r.addFinalizer(t.Context(), "ours")
		if write := next(); write.Injection != want {
			t.Errorf("got %+v, want injection %d", write, want)
		}
	}
}

func TestWritesAreCountedOnlyWhereSomeoneAsked(t *testing.T) {
	r := newRig(t)
	r.Tallies("ours")
	for _, namespace := range []string{"ours", "theirs", "ours"} {
		r.addFinalizer(t.Context(), namespace)
	}
	if ours := r.Tallies("ours"); ours["Machine"] != (hostapi.Tally{Requests: 2, By: "core"}) {
		t.Errorf("got %v", ours)
	}
	if theirs := r.Tallies("theirs"); len(theirs) > 0 {
		t.Errorf("got %v for a namespace that nobody had asked about", theirs)
	}
}

func TestAKillDoesNotWaitForTheNextOneOfTheSameCluster(t *testing.T) {
	r := newRig(t)
	r.arm(t, "mine", hostapi.KillBeforeWrite)
	later := hostapi.Rule{Fault: hostapi.KillAfterWrite, Write: "delete Machine cluster"}
	if err := r.Intercept("mine", later, true); err != nil {
		t.Fatal(err)
	}
	r.watches["mine"].awaitedKills = 1
	if r.moreKillsExpected() {
		t.Error("a cluster that is held for a kill is waited for")
	}
	r.watches["mine"].awaitedKills = 0
	if !r.moreKillsExpected() {
		t.Error("a cluster that has yet to reach its write is not waited for")
	}
}
