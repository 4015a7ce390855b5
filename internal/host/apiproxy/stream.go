package apiproxy

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// staleTime is how long a manager does not hear of its own write. It outlasts the 10 s for which Cluster API's
// controllers wait on their caches.
const staleTime = 12 * time.Second

// A stream is the reply to one manager's watch. It keeps back what comes while a fault holds it.
type stream struct {
	http.ResponseWriter
	proxy    *Proxy
	manager  string
	resource schema.GroupResource

	mu    sync.Mutex
	held  bytes.Buffer
	ended bool
}

func (p *Proxy) serveWatch(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo, sender Manager) {
	s := &stream{ResponseWriter: w, proxy: p, manager: sender.Name, resource: resourceOf(info)}
	p.mu.Lock()
	p.streams = append(p.streams, s)
	p.mu.Unlock()
	defer s.end()

	r.Header.Del("Accept-Encoding") // What is held is read here.
	p.forward.ServeHTTP(s, r)
	// If the watch ended now, its successor would bring the news.
	for holds := s.holds(); len(holds) > 0; holds = s.holds() {
		select {
		case <-holds[0].lifted:
		case <-r.Context().Done():
			return
		}
	}
	s.release()
}

func (s *stream) end() {
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	s.proxy.streams = slices.DeleteFunc(s.proxy.streams, func(other *stream) bool { return other == s })
}

// hasStream needs p.mu.
func (p *Proxy) hasStream(manager string, resource schema.GroupResource) bool {
	return slices.ContainsFunc(p.streams, func(s *stream) bool {
		return s.manager == manager && s.resource == resource
	})
}

func (s *stream) holds() []*disruption {
	all := s.proxy.disruptionsOf(s.manager, hostapi.HoldWatch, hostapi.CutFromManagement)
	return slices.DeleteFunc(all, func(d *disruption) bool {
		return d.Action == hostapi.HoldWatch && d.Resource != s.resource
	})
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	holds := s.holds()
	if len(holds) == 0 && s.held.Len() == 0 {
		return s.ResponseWriter.Write(data)
	}
	s.held.Write(data)
	for _, d := range holds {
		// Every encoding has an object's namespace as plain text. A name may be split between two writes.
		recent := s.held.Bytes()[max(s.held.Len()-len(data)-len(d.Namespace), 0):]
		if bytes.Contains(recent, []byte(d.Namespace)) {
			d.markMet()
		}
	}
	return len(data), nil
}

func (s *stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = http.NewResponseController(s.ResponseWriter).Flush() // If the manager has gone, the next write says so.
}

// release delivers what was held, unless another fault still holds it.
func (s *stream) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.held.Len() == 0 || len(s.holds()) > 0 {
		return
	}
	_, _ = s.held.WriteTo(s.ResponseWriter)
	s.held.Reset()
	_ = http.NewResponseController(s.ResponseWriter).Flush()
}

// sendUnseen passes a write on, and keeps the news of it from its own manager for a while.
// The write is published when the news is delivered, and with its fault only if there was any to hold.
func (p *Proxy) sendUnseen(
	w http.ResponseWriter, r *http.Request, watch *watch, sent *request, write timeline.Write, matched *rule,
) {
	stale := p.Disrupt(hostapi.ManagerFault{
		Action:    hostapi.HoldWatch,
		Manager:   write.By,
		Namespace: watch.namespace,
		Resource:  sent.resource,
	})
	lasting, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), staleTime)
	for _, other := range p.watchesBut(watch) {
		go p.tellIfHeld(lasting, other, write, sent.resource)
	}
	reply := p.send(r, watch, sent, write)
	if !succeeded(reply) {
		cancel()
		p.rearm(matched)
	}
	go func() {
		defer cancel()
		heldNothing := stale.AwaitProof(lasting) != nil
		select {
		case <-lasting.Done():
		case <-matched.lifted:
		}
		_ = stale.Lift(lasting) // The proxy's own faults are always lifted.
		if heldNothing {
			write.Fault = ""
			write.Injection = 0
		}
		if succeeded(reply) {
			watch.publish(write)
		}
	}()
	copyReply(w, reply)
}

// tellIfHeld tells another scenario if a write's stale watch keeps back its news too, so that it can allow for the
// delay. Its news cannot be let through alone, since managers rely on the order of a watch.
func (p *Proxy) tellIfHeld(lasting context.Context, other *watch, write timeline.Write, resource schema.GroupResource) {
	held := p.Disrupt(hostapi.ManagerFault{
		Action:    hostapi.HoldWatch,
		Manager:   write.By,
		Namespace: other.namespace,
		Resource:  resource,
	})
	wasHeld := held.AwaitProof(lasting) == nil
	_ = held.Lift(lasting) // The proxy's own faults are always lifted.
	if wasHeld {
		other.publish(timeline.Write{Kind: write.Kind, By: write.By, Foreign: true})
	}
}
