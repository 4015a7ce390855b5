package apiproxy

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// A disruption is a fault on one manager's requests or watches.
type disruption struct {
	hostapi.ManagerFault
	// met is closed once it has had an effect on the scenario's cluster.
	met, lifted chan struct{}
	markMet     func()
}

// Disrupt denies requests, holds a watch, or cuts a manager off from the API server, until the fault is lifted.
func (p *Proxy) Disrupt(fault hostapi.ManagerFault) hostapi.InForce {
	d := &disruption{ManagerFault: fault, met: make(chan struct{}), lifted: make(chan struct{})}
	d.markMet = sync.OnceFunc(func() { close(d.met) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disruptions = append(p.disruptions, d)
	return hostapi.InForce{
		AwaitProof: d.awaitMet,
		Lift: func(context.Context) error {
			p.lift(d)
			return nil
		},
	}
}

func (d *disruption) awaitMet(ctx context.Context) error {
	select {
	case <-d.met:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Proxy) lift(d *disruption) {
	p.mu.Lock()
	p.disruptions = slices.DeleteFunc(p.disruptions, func(other *disruption) bool { return other == d })
	streams := slices.Clone(p.streams)
	p.mu.Unlock()
	close(d.lifted)
	for _, s := range streams {
		s.release()
	}
}

// disruptionsOf returns those in force on a manager that have one of some actions.
func (p *Proxy) disruptionsOf(manager string, actions ...hostapi.ManagerAction) []*disruption {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []*disruption
	for _, d := range p.disruptions {
		if slices.Contains(actions, d.Action) && (d.Manager == manager || d.Manager == "") {
			found = append(found, d)
		}
	}
	return found
}

// awaitConnection holds a request while its manager is cut off. It reports false if the manager gave up.
func (p *Proxy) awaitConnection(r *http.Request, sender Manager) bool {
	for {
		cuts := p.disruptionsOf(sender.Name, hostapi.CutFromManagement)
		if len(cuts) == 0 {
			return true
		}
		for _, d := range cuts {
			if strings.Contains(r.URL.Path, d.Namespace) {
				d.markMet()
			}
		}
		select {
		case <-cuts[0].lifted:
		case <-r.Context().Done():
			return false
		}
	}
}

func (p *Proxy) denies(r *http.Request, info *apirequest.RequestInfo, sender Manager) bool {
	denied := false
	for _, d := range p.disruptionsOf(sender.Name, hostapi.DenyRequests) {
		if info.Namespace == d.Namespace && resourceOf(info) == d.Resource && p.hasVerb(r, info, d.Verb) {
			d.markMet()
			denied = true
		}
	}
	return denied
}

// hasVerb counts an apply as a create too if the object is not there, as the API server's authorizer does.
func (p *Proxy) hasVerb(r *http.Request, info *apirequest.RequestInfo, verb string) bool {
	applies := strings.Contains(r.Header.Get("Content-Type"), "apply-patch") && info.Subresource == ""
	if verb != "create" || !applies {
		return verb == strings.TrimSuffix(info.Verb, "collection")
	}
	get := httptest.NewRequestWithContext(r.Context(), http.MethodGet, r.URL.Path, nil)
	get.Header.Set("Authorization", r.Header.Get("Authorization"))
	reply := httptest.NewRecorder()
	p.forward.ServeHTTP(reply, get)
	return reply.Code == http.StatusNotFound
}
