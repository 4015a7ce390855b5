// Package apiproxy stands between unmodified managers and the API server. For a namespace that is being
// watched it names each write, and can refuse it, hold it, lose its reply, or kill its manager.
package apiproxy

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// A Manager is a client of the proxy.
type Manager struct {
	Name string
	// Server, if set, is its API server, in place of the proxy's usual one.
	Server *url.URL
	// Kill returns once the manager is dead, and AwaitReady once it is back. They are nil if it must not die.
	Kill, AwaitReady func(context.Context) error
}

// A Proxy passes on all that it has no rule for. It adds no credentials of its own.
type Proxy struct {
	forward *httputil.ReverseProxy
	// kinds maps the resources whose writes are named to their kinds.
	kinds map[schema.GroupResource]string

	mu sync.Mutex
	// managers maps Authorization headers to who sends them.
	managers map[string]Manager
	// watches is keyed by namespace.
	watches map[string]*watch
	// pendingKills holds the kills that are gathering their writes, by manager.
	pendingKills map[string]*pendingKill
	// tallies counts writes by namespace and kind.
	tallies map[string]map[string]hostapi.Tally
	// disruptions are the faults in force on managers, and streams the managers' open watches.
	disruptions []*disruption
	streams     []*stream
}

// New returns a proxy to an API server.
func New(server *url.URL, transport http.RoundTripper, kinds []kube.Kind) *Proxy {
	p := &Proxy{
		forward: &httputil.ReverseProxy{
			Transport:  transport,
			ErrorLog:   log.New(io.Discard, "", 0),
			BufferPool: &bufferPool{},
		},
		kinds:        map[schema.GroupResource]string{},
		managers:     map[string]Manager{},
		watches:      map[string]*watch{},
		pendingKills: map[string]*pendingKill{},
		tallies:      map[string]map[string]hostapi.Tally{},
	}
	p.forward.Rewrite = func(r *httputil.ProxyRequest) {
		sender, _ := p.senderOf(r.In)
		r.SetURL(cmp.Or(sender.Server, server))
	}
	for _, kind := range kinds {
		// These say nothing of a cluster's life.
		if kind.Name != "Event" && kind.Name != "Lease" {
			p.kinds[kind.Resource.GroupResource()] = kind.Name
		}
	}
	return p
}

// Admit tells the proxy whose a token is.
func (p *Proxy) Admit(token string, m Manager) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.managers["Bearer "+token] = m
}

func (p *Proxy) senderOf(r *http.Request) (Manager, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sender, admitted := p.managers[r.Header.Get("Authorization")]
	return sender, admitted
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sender, admitted := p.senderOf(r)
	info, err := pathParser.NewRequestInfo(r)
	if !admitted || err != nil {
		p.forward.ServeHTTP(w, r)
		return
	}
	if !p.awaitConnection(r, sender) {
		return
	}
	if p.denies(r, info, sender) {
		fail(w, http.StatusForbidden, "capsize denies this request")
		return
	}
	if info.Verb == "watch" {
		p.serveWatch(w, r, info, sender)
		return
	}
	sent, isWrite := p.parseWrite(r)
	if !isWrite {
		p.forward.ServeHTTP(w, r)
		return
	}
	p.tally(sent.namespace, sent.kind, sender)
	if !p.watching() {
		p.forward.ServeHTTP(w, r)
		return
	}

	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	watch := p.watchFor(sent.namespace, sent.name, body)
	if watch == nil {
		p.forward.ServeHTTP(w, r)
		return
	}
	sent.setBody(body)
	p.intercept(w, r, watch, sent, sender)
}

// A bufferPool spares the reverse proxy a new buffer for each reply.
type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put(&buffer) }
