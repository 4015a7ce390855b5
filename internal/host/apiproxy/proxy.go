// Package apiproxy stands between unmodified managers and the API server. For a namespace that is being
// watched it names each write, and can refuse it, hold it, lose its reply, or kill its manager.
package apiproxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// A Manager is a client of the proxy.
type Manager struct {
	Name string
	// Kill returns once the manager is dead, and AwaitReady once it is back. They are nil if it must not die.
	Kill, AwaitReady func(context.Context) error
}

// A Proxy passes on all that it has no rule for. It adds no credentials of its own.
type Proxy struct {
	forward *httputil.ReverseProxy
	// kinds maps resources to kinds, and managers maps Authorization headers to who sends them.
	kinds    map[schema.GroupResource]string
	managers sync.Map

	mu      sync.Mutex
	watches map[string]*watch
	// dooms holds the kills that are gathering their writes, by manager.
	dooms map[string]*doom
	// tallies counts writes by namespace and kind.
	tallies map[string]map[string]hostapi.Tally
}

// New returns a proxy to an API server.
func New(server *url.URL, transport http.RoundTripper, kinds []kube.Kind) *Proxy {
	p := &Proxy{kinds: map[schema.GroupResource]string{}, watches: map[string]*watch{}, dooms: map[string]*doom{}, tallies: map[string]map[string]hostapi.Tally{},
		forward: &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }, ErrorLog: log.New(io.Discard, "", 0), BufferPool: &buffers{}}}
	for _, kind := range kinds {
		// These say nothing of a cluster's life.
		if kind.Name != "Event" && kind.Name != "Lease" {
			p.kinds[kind.Resource.GroupResource()] = kind.Name
		}
	}
	return p
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }

// Admit tells the proxy whose a token is.
func (p *Proxy) Admit(token string, m Manager) { p.managers.Store("Bearer "+token, m) }

var objectPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+/(?:namespaces/([^/]+)/)?([^/]+)(?:/([^/]+))?(?:/(status))?$`)

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var path []string
	if verbs[r.Method] != "" && !r.URL.Query().Has("dryRun") {
		path = objectPath.FindStringSubmatch(r.URL.Path)
	}
	sender, admitted := p.managers.Load(r.Header.Get("Authorization"))
	if path == nil || !admitted || p.kinds[schema.GroupResource{Group: path[1], Resource: path[3]}] == "" {
		p.forward.ServeHTTP(w, r)
		return
	}
	kind := p.kinds[schema.GroupResource{Group: path[1], Resource: path[3]}]
	p.tally(path[2], kind, sender.(Manager))
	if !p.watching() {
		p.forward.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	watch := p.watchFor(path[2], path[4], body)
	if watch == nil {
		p.forward.ServeHTTP(w, r)
		return
	}
	sent := request{method: r.Method, contentType: r.Header.Get("Content-Type"), namespace: path[2], kind: kind, endpoint: path[5]}
	sent.body = decode(body, sent.contentType)
	sent.name = cmp.Or(path[4], (&unstructured.Unstructured{Object: sent.body}).GetName())
	p.intercept(w, r, watch, sent, sender.(Manager))
}

func (p *Proxy) intercept(w http.ResponseWriter, r *http.Request, watch *watch, sent request, sender Manager) {
	write, caught := p.match(watch, sent, sender)
	switch write.Fault {
	case hostapi.RefuseWrite:
		watch.publish(write)
		fail(w, http.StatusServiceUnavailable, "capsize refused this write")
		return
	case hostapi.KillBeforeWrite:
		p.kill(watch, write, sender)
		fail(w, http.StatusServiceUnavailable, "capsize killed this manager")
		return
	case hostapi.HoldWrite:
		watch.publish(write)
		select {
		case <-caught.lifted:
		case <-r.Context().Done():
			return
		}
		write.Fault, write.Injection = "", 0
	}
	reply := p.carry(r, watch, sent, write)
	if reply.Code >= http.StatusMultipleChoices {
		// A write that failed by itself, as in a conflict, was not the one.
		if write.Fault != "" {
			p.rearm(caught)
		}
		relay(w, reply)
		return
	}
	switch write.Fault {
	case hostapi.KillAfterWrite:
		p.kill(watch, write, sender)
		fail(w, http.StatusServiceUnavailable, "capsize killed this manager")
	case hostapi.LoseWriteReply:
		watch.publish(write)
		fail(w, http.StatusGatewayTimeout, "capsize lost the reply to this write")
	default:
		if len(write.Changes) > 0 || write.Verb == "create" || write.Verb == "delete" {
			watch.publish(write)
		}
		relay(w, reply)
	}
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // A manager that has gone needs no reply.
}

// fail has no Retry-After, so that the controller sees the error and not just its client.
func fail(w http.ResponseWriter, code int32, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	_ = json.NewEncoder(w).Encode(metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Message: message})
}
