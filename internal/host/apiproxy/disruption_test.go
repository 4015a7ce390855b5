package apiproxy

import (
	"bufio"
	"context"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const machinesPath = "/apis/cluster.x-k8s.io/v1beta2/machines"

var machines = schema.GroupResource{Group: kube.CoreGroup, Resource: "machines"}

func isProved(fault hostapi.InForce) bool {
	// A proof that is there is preferred to the end of so short a wait.
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	return fault.AwaitProof(ctx) == nil
}

func TestADenialIsOfOneVerbAndKindInOneNamespace(t *testing.T) {
	r := newRig(t)
	fault := r.Disrupt(hostapi.ManagerFault{
		Action: hostapi.DenyRequests, Namespace: "a", Resource: machines, Verb: "patch",
	})
	path := "/apis/cluster.x-k8s.io/v1beta2/namespaces/a/"
	for what, status := range map[string]int{
		"another namespace": r.addFinalizer(t.Context(), "b"),
		"another verb":      r.do(t.Context(), http.MethodDelete, path+"machines/m", ""),
		"another kind":      r.do(t.Context(), http.MethodPatch, path+"machinesets/m", "{}"),
	} {
		if status != http.StatusOK || isProved(fault) {
			t.Errorf("%s: got %d, or a proof", what, status)
		}
	}
	if status := r.addFinalizer(t.Context(), "a"); status != http.StatusForbidden || !isProved(fault) {
		t.Errorf("got %d, or no proof", status)
	}
	if err := fault.Lift(t.Context()); err != nil || r.addFinalizer(t.Context(), "a") != http.StatusOK {
		t.Errorf("it was not lifted: %v", err)
	}
}

func TestAPartitionedManagersRequestWaitsForTheLift(t *testing.T) {
	r := newRig(t)
	fault := r.Disrupt(hostapi.ManagerFault{Action: hostapi.CutFromManagement, Manager: "core", Namespace: "mine"})
	status := make(chan int)
	go func() { status <- r.addFinalizer(t.Context(), "mine") }()
	if err := fault.AwaitProof(t.Context()); err != nil || r.carriedOut.Load() != 0 {
		t.Fatalf("it was not held: %v", err)
	}
	if err := fault.Lift(t.Context()); err != nil || <-status != http.StatusOK {
		t.Errorf("it was not let through: %v", err)
	}
}

// watchThrough opens a manager's watch on Machines, whose events are the lines that are sent.
func watchThrough(t *testing.T) (proxy *Proxy, send chan<- string, received <-chan string) {
	events := make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for {
			_ = http.NewResponseController(w).Flush()
			select {
			case event := <-events:
				_, _ = io.WriteString(w, event+"\n")
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(server.Close)
	proxy = New(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, server.Client().Transport, nil)
	proxy.Admit("token", Manager{Name: "core"})
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, front.URL+machinesPath+"?watch=true", nil)
	request.Header.Set("Authorization", "Bearer token")
	response, err := front.Client().Do(request) //nolint:bodyclose // The goroutine closes it.
	if err != nil {
		t.Fatal(err)
	}
	lines := make(chan string, 10)
	go func() {
		defer response.Body.Close()
		for scanner := bufio.NewScanner(response.Body); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return proxy, events, lines
}

func TestAStaleWatchIsProvedByThisClustersNewsAndDeliversItInOrder(t *testing.T) {
	proxy, send, received := watchThrough(t)
	hold := hostapi.ManagerFault{Action: hostapi.HoldWatch, Manager: "core", Namespace: "mine", Resource: machines}
	otherManager, otherKind := hold, hold
	otherManager.Manager = "bootstrap"
	otherKind.Resource.Resource = "machinesets"
	proxy.Disrupt(otherManager)
	proxy.Disrupt(otherKind)
	send <- "first of mine"
	<-received

	fault := proxy.Disrupt(hold)
	send <- "bookmark"
	if isProved(fault) {
		t.Error("a bookmark proved it")
	}
	send <- "second of mine"
	if err := fault.AwaitProof(t.Context()); err != nil || len(received) > 0 {
		t.Fatalf("it was not held: %v", err)
	}
	if err := fault.Lift(t.Context()); err != nil {
		t.Fatal(err)
	}
	send <- "third of mine"
	got := strings.Join([]string{<-received, <-received, <-received}, ", ")
	if got != "bookmark, second of mine, third of mine" {
		t.Errorf("got %s", got)
	}
}

func TestAScenarioIsToldWhenAnothersStaleWatchHoldsItsNews(t *testing.T) {
	proxy, send, _ := watchThrough(t)
	next, stop := iter.Pull(proxy.Watch(t.Context(), "neighbour"))
	defer stop()
	go proxy.tellIfHeld(t.Context(), proxy.watchesBut(nil)[0], timeline.Write{Kind: "Machine", By: "core"}, machines)
	for len(proxy.disruptionsOf("core", hostapi.HoldWatch)) == 0 {
		runtime.Gosched()
	}
	send <- "news of neighbour"
	if write, _ := next(); !write.Foreign || write.Kind != "Machine" {
		t.Errorf("got %+v", write)
	}
}
