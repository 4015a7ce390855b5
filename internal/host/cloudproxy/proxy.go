// Package cloudproxy stands between managers and a cloud's HTTP API, and injects faults into one cluster's calls.
// It keeps the name of each call, and never a header, a query or a body, since those hold credentials.
package cloudproxy

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"github.com/go-logr/logr"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// Options say where a proxy leads.
type Options struct {
	// Upstream gets every call that is forwarded.
	Upstream *url.URL
	// KeepHost passes on the Host header of a call by base URL, so that links in replies lead back to the proxy.
	KeepHost bool
	// Hosts are globs for the names that clients may reach through HTTPS_PROXY.
	Hosts  []string
	Logger logr.Logger
}

// A Proxy is a hostapi.CloudInterceptor.
type Proxy struct {
	options   Options
	transport *http.Transport

	mu     sync.Mutex
	owners owners
	rules  []*rule
	// calls holds the names of each cluster's calls.
	calls map[string][]string
}

// New returns a proxy with no rules.
func New(options Options) *Proxy {
	return &Proxy{
		options:   options,
		transport: &http.Transport{MaxIdleConnsPerHost: 16, DisableCompression: true},
		owners:    newOwners(),
		calls:     map[string][]string{},
	}
}

// Announce tells the proxy the name of a cluster, by which it will know that cluster's calls.
func (p *Proxy) Announce(cluster string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owners.announce(cluster)
}

// Calls implements hostapi.CloudInterceptor.
func (p *Proxy) Calls(cluster string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls[cluster])
}

// handle deals with one call. A call that is held waits for its lift, or for ctx.
func (p *Proxy) handle(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	c, err := readCall(r)
	if err != nil {
		hangUp(w)
		return
	}
	caught := p.admit(c)
	if caught == nil {
		p.forward(w, r, c)
		return
	}
	defer caught.inFlight.Done()
	p.options.Logger.Info("Fault", "cluster", c.cluster, "call", c.name, "action", caught.Action)

	switch caught.Action {
	case hostapi.FailCall:
		refuse(w, caught.Status)
	case hostapi.ExpireSession:
		refuse(w, http.StatusUnauthorized)
	case hostapi.DropCall:
		hangUp(w)
	case hostapi.LoseCallReply:
		p.forward(httptest.NewRecorder(), r.WithContext(ctx), c)
		hangUp(w)
	case hostapi.HoldCall:
		select {
		case <-caught.lifted:
		case <-ctx.Done():
		}
		// A slow cloud carries a call out even if its client has stopped waiting.
		p.forward(w, r.WithContext(ctx), c)
	}
}

// admit attributes and records a call. It returns the rule that catches it, if any.
func (p *Proxy) admit(c *call) *rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.cluster = p.owners.ownerOf(c)
	c.name = p.owners.nameOf(c)
	if c.cluster != "" {
		p.calls[c.cluster] = append(p.calls[c.cluster], c.name)
	}
	return p.catch(c)
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, c *call) {
	throughProxyVariable := r.TLS != nil || r.URL.IsAbs()
	forwarder := &httputil.ReverseProxy{
		Transport: p.transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(p.options.Upstream)
			request.Out.URL.RawQuery = r.URL.RawQuery // As it was signed, and with what Go could not parse.
			if p.options.KeepHost || throughProxyVariable {
				request.Out.Host = r.Host
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			p.options.Logger.Info("Call", "cluster", c.cluster, "call", c.name, "status", reply.StatusCode)
			return p.learn(c, reply)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			p.options.Logger.Info("No reply", "cluster", c.cluster, "call", c.name, "error", err.Error())
			message := fmt.Sprintf("Capsize's proxy got no HTTP reply from %s: %v", p.options.Upstream.Host, err)
			http.Error(w, message, http.StatusBadGateway)
		},
	}
	forwarder.ServeHTTP(w, r)
}

// learn notes the IDs of what a call made. The reply to a read can list other clusters' too.
func (p *Proxy) learn(c *call, reply *http.Response) error {
	if c.cluster == "" || hostapi.CallPattern(c.name).IsRead() || reply.StatusCode >= http.StatusBadRequest {
		return nil
	}
	body, err := readReply(reply)
	if err != nil {
		return err
	}
	ids := idsIn(c, reply.Header, body)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owners.learn(c.cluster, ids)
	return nil
}

func refuse(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, `{"message": "this failure was injected by Capsize"}`)
}

func hangUp(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}
