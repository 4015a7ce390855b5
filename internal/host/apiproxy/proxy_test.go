package apiproxy

import (
	"cmp"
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

const machines = "/apis/cluster.x-k8s.io/v1beta2/namespaces/%s/machines/m"

// A rig has the proxy before a server that only counts writes and echoes them.
type rig struct {
	*Proxy
	carriedOut, kills atomic.Int32
	conflict          atomic.Bool
}

func newRig(t *testing.T) *rig {
	r := &rig{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.conflict.Swap(false) {
			w.WriteHeader(http.StatusConflict)
			return
		}
		r.carriedOut.Add(1)
		_, _ = io.Copy(w, request.Body)
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	r.Proxy = New(address, server.Client().Transport, []kube.Kind{{Name: "Machine", Resource: schema.GroupVersionResource{Group: kube.CoreGroup, Resource: "machines"}}})
	r.Admit("token", Manager{Name: "core", Kill: func(context.Context) error { r.kills.Add(1); return nil }, AwaitReady: func(context.Context) error { return nil }})
	return r
}

func (r *rig) addFinalizer(ctx context.Context, namespace string) int {
	request := httptest.NewRequestWithContext(ctx, http.MethodPatch, fmt.Sprintf(machines, namespace), strings.NewReader(`{"metadata": {"finalizers": ["a"]}}`))
	request.Header.Set("Authorization", "Bearer token")
	reply := httptest.NewRecorder()
	r.ServeHTTP(reply, request)
	return reply.Code
}

func (r *rig) arm(t *testing.T, namespace, fault string) (next func() (timeline.Write, bool)) {
	next, stop := iter.Pull(r.Watch(t.Context(), namespace))
	t.Cleanup(stop)
	if err := r.Intercept(namespace, hostapi.Rule{Fault: fault, Write: "patch Machine cluster +finalizer"}, true); err != nil {
		t.Fatal(err)
	}
	return next
}

func TestEachFaultMeetsOneWriteOfOneNamespace(t *testing.T) {
	for fault, want := range map[string]string{
		hostapi.RefuseWrite: "503, carried out 0, kills 0", hostapi.LoseWriteReply: "504, carried out 1, kills 0",
		hostapi.KillBeforeWrite: "503, carried out 0, kills 1", hostapi.KillAfterWrite: "503, carried out 1, kills 1",
	} {
		r := newRig(t)
		next := r.arm(t, "ours", fault)
		other := r.addFinalizer(t.Context(), "theirs")
		got := fmt.Sprintf("%d, carried out %d, kills %d", r.addFinalizer(t.Context(), "ours"), r.carriedOut.Load()-1, r.kills.Load())
		if write, _ := next(); got != want || write.Fault != fault || write.By != "core" || other != http.StatusOK || r.addFinalizer(t.Context(), "ours") != http.StatusOK {
			t.Errorf("%s: got %s and %+v", fault, got, write)
		}
	}
}

func TestAWriteThatFailsByItselfDoesNotSpendTheFault(t *testing.T) {
	r := newRig(t)
	r.arm(t, "ours", hostapi.LoseWriteReply)
	r.conflict.Store(true)
	if first, second := r.addFinalizer(t.Context(), "ours"), r.addFinalizer(t.Context(), "ours"); first != http.StatusConflict || second != http.StatusGatewayTimeout {
		t.Errorf("got %d and %d", first, second)
	}
}

func TestAHeldWriteGoesOnWhenLifted(t *testing.T) {
	r, done := newRig(t), make(chan int)
	next := r.arm(t, "ours", hostapi.HoldWrite)
	go func() { done <- r.addFinalizer(t.Context(), "ours") }()
	if write, _ := next(); write.Fault != hostapi.HoldWrite || r.carriedOut.Load() != 0 {
		t.Fatalf("got %+v", write)
	}
	if err := r.Intercept("ours", hostapi.Rule{Fault: hostapi.HoldWrite, Write: "patch Machine cluster +finalizer"}, false); err != nil || <-done != http.StatusOK || r.carriedOut.Load() != 1 {
		t.Errorf("it was not carried out: %v", err)
	}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAWriteThatOvertakesTheReplyToItsCreateStillHasItsRole(t *testing.T) {
	r := newRig(t)
	next, stop := iter.Pull(r.Watch(t.Context(), "ours"))
	defer stop()
	var patching sync.WaitGroup
	server := r.forward.Transport
	r.forward.Transport = transport(func(request *http.Request) (*http.Response, error) {
		if request.Method == http.MethodPost {
			patching.Go(func() { r.addFinalizer(t.Context(), "ours") })
			// Until the patch waits for this create, or has gone by.
			for creating := &r.watches["ours"].creating; r.carriedOut.Load() == 0 && creating.TryRLock(); runtime.Gosched() {
				creating.RUnlock()
			}
		}
		return server.RoundTrip(request)
	})
	create := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path.Dir(fmt.Sprintf(machines, "ours")),
		strings.NewReader(`{"metadata": {"name": "m", "uid": "1", "labels": {"cluster.x-k8s.io/control-plane": ""}}}`))
	create.Header.Set("Authorization", "Bearer token")
	r.ServeHTTP(httptest.NewRecorder(), create)
	patching.Wait()
	for range 2 {
		if write, _ := next(); write.Role != "control-plane" {
			t.Errorf("got %+v", write)
		}
	}
}

func TestAWriteWhoseManagerDiesOnTheWayStillMeetsItsFault(t *testing.T) {
	r := newRig(t)
	r.arm(t, "ours", hostapi.LoseWriteReply)
	alive, die := context.WithCancel(t.Context())
	defer die()
	server := r.forward.Transport
	r.forward.Transport = transport(func(request *http.Request) (*http.Response, error) {
		die()
		return server.RoundTrip(request)
	})
	if code := r.addFinalizer(alive, "ours"); code != http.StatusGatewayTimeout || r.carriedOut.Load() != 1 {
		t.Errorf("got %d, with %d carried out", code, r.carriedOut.Load())
	}
}

func TestOneKillServesEveryClusterThatWaitsForIt(t *testing.T) {
	r, namespaces := newRig(t), []string{"one", "two", "three"}
	for _, namespace := range namespaces {
		r.arm(t, namespace, hostapi.KillBeforeWrite)
	}
	var writing sync.WaitGroup
	for _, namespace := range namespaces {
		writing.Go(func() { r.addFinalizer(t.Context(), namespace) })
	}
	if writing.Wait(); r.kills.Load() != 1 || r.carriedOut.Load() != 0 {
		t.Errorf("%d kills, and %d writes carried out", r.kills.Load(), r.carriedOut.Load())
	}
}

func TestWritesAreNamedByWhatTheyChange(t *testing.T) {
	object := func(text string) fields { return decode([]byte(text), "") }
	m := memory{
		{"Machine", "m-x7k2"}: {Object: object(`{"metadata": {"labels": {"cluster.x-k8s.io/set-name": "s"}, "finalizers": ["a"]}, "spec": {"version": "v1"}}`)},
		{"Infra", "i-9q"}:     {Object: object(`{"metadata": {"ownerReferences": [{"kind": "Machine", "name": "m-x7k2"}]}}`)},
	}
	const apply = "application/apply-patch+yaml"
	for want, r := range map[string]request{
		"patch Machine worker -finalizer":      {method: "PATCH", kind: "Machine", name: "m-x7k2", body: object(`{"metadata": {"finalizers": null}}`)},
		"patch Machine worker spec.providerID": {method: "PATCH", contentType: apply, kind: "Machine", name: "m-x7k2", body: object(`{"spec": {"version": "v1", "providerID": "p"}}`)},
		"patch Infra worker progress":          {method: "PATCH", kind: "Infra", name: "i-9q", body: object(`{"status": {"conditions": [], "phase": "x"}}`)},
		"create Machine control-plane":         {method: "PATCH", contentType: apply, kind: "Machine", name: "new", body: object(`{"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}}`)},
		"create VM worker":                     {method: "POST", kind: "VM", name: "v", body: object(`{"metadata": {"ownerReferences": [{"kind": "Infra", "name": "i-9q"}]}}`)},
		"create Secret kubeconfig":             {method: "POST", kind: "Secret", name: "c-abc-kubeconfig", body: fields{}},
		"patch ConfigMap shared -entry":        {method: "PATCH", namespace: "system", kind: "ConfigMap", name: "all", body: object(`{"data": {"key.ns": null}}`)},
	} {
		r.namespace = cmp.Or(r.namespace, "ns")
		if got := m.describe(r, "ns"); got.Name() != want || !got.Is(want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestStackedFaultsEachMeetAWriteOfTheirOwn(t *testing.T) {
	r := newRig(t)
	next, stop := iter.Pull(r.Watch(t.Context(), "ours"))
	defer stop()
	for _, injection := range []int{1, 2} {
		rule := hostapi.Rule{Fault: hostapi.RefuseWrite, Write: "patch Machine cluster +finalizer", Injection: injection}
		if err := r.Intercept("ours", rule, true); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range []int{1, 2, 0} {
		r.addFinalizer(t.Context(), "ours")
		if write, _ := next(); write.Injection != want {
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
	if ours, theirs := r.Tallies("ours"), r.Tallies("theirs"); ours["Machine"] != (hostapi.Tally{Requests: 2, By: "core"}) || len(theirs) > 0 {
		t.Errorf("got %v and %v", ours, theirs)
	}
}
