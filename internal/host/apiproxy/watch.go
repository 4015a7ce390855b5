package apiproxy

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// writeLimit is the API server's own limit for a request.
const writeLimit = time.Minute

// A watch is one scenario's interest in its namespace. Proxy.mu guards its memory and its rules.
type watch struct {
	namespace string
	ended     <-chan struct{}
	writes    chan timeline.Write
	memory    memory
	rules     []*rule
	// creating is held for reading while a create is on its way.
	creating sync.RWMutex
}

type rule struct {
	hostapi.Rule
	spent  bool
	lifted chan struct{}
}

// Watch returns the writes for a namespace from now until ctx ends. Its rules end with it.
func (p *Proxy) Watch(ctx context.Context, namespace string) iter.Seq[timeline.Write] {
	w := &watch{namespace: namespace, ended: ctx.Done(), writes: make(chan timeline.Write, 256), memory: memory{}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches[namespace] = w
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, r := range w.rules {
			close(r.lifted)
		}
		if w.rules = nil; p.watches[namespace] == w {
			delete(p.watches, namespace)
		}
	})
	return func(yield func(timeline.Write) bool) {
		for {
			select {
			case write := <-w.writes:
				if !yield(write) {
					return
				}
			case <-w.ended:
				return
			}
		}
	}
}

func (w *watch) publish(write timeline.Write) {
	select {
	case w.writes <- write:
	case <-w.ended:
	}
}

// Intercept puts a rule in force for a namespace that is being watched, or lifts it.
func (p *Proxy) Intercept(namespace string, wanted hostapi.Rule, inForce bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.watches[namespace]
	if w == nil {
		return fmt.Errorf("the writes for %s are not being watched", namespace)
	}
	if inForce {
		w.rules = append(w.rules, &rule{Rule: wanted, lifted: make(chan struct{})})
	} else if i := slices.IndexFunc(w.rules, func(r *rule) bool { return r.Rule == wanted }); i >= 0 {
		close(w.rules[i].lifted)
		w.rules = slices.Delete(w.rules, i, i+1)
	}
	return nil
}

func (p *Proxy) watching() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.watches) > 0
}

// watchFor attributes a write by its namespace or, outside the watched ones, by its naming one of them.
func (p *Proxy) watchFor(namespace, name string, body []byte) *watch {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.watches[namespace]; w != nil {
		return w
	}
	for _, watched := range slices.Sorted(maps.Keys(p.watches)) {
		if strings.Contains(name, watched) || bytes.Contains(body, []byte(watched)) {
			return p.watches[watched]
		}
	}
	return nil
}

// match names a write, and spends the first rule that fits it.
func (p *Proxy) match(w *watch, sent request, sender Manager) (timeline.Write, *rule) {
	// A controller can hear of a new object before the reply to its create has come by, and with it the object's role.
	if !p.knows(w, sent) {
		w.creating.Lock()
		w.creating.Unlock() //nolint:staticcheck // It only waits.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	write := w.memory.describe(sent, w.namespace)
	write.By, write.Killable = sender.Name, sender.Kill != nil
	for _, r := range w.rules {
		if !r.spent && write.Is(r.Write) && (write.Killable || !hostapi.Kills(r.Fault)) {
			r.spent, write.Fault, write.Injection = true, r.Fault, r.Injection
			return write, r
		}
	}
	return write, nil
}

func (p *Proxy) knows(w *watch, sent request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return w.memory[[2]string{sent.kind, sent.name}] != nil
}

// carry passes a write on, and remembers what the API server stored.
func (p *Proxy) carry(r *http.Request, w *watch, sent request, write timeline.Write) *httptest.ResponseRecorder {
	if write.Verb == "create" {
		w.creating.RLock()
		defer w.creating.RUnlock()
	}
	// The write may be stored even if its manager is killed meanwhile, so the reply is awaited all the same.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), writeLimit)
	defer cancel()
	reply := httptest.NewRecorder()
	r.Header.Del("Accept-Encoding")
	if p.forward.ServeHTTP(reply, r.WithContext(ctx)); reply.Code < http.StatusMultipleChoices {
		p.remember(w, sent, decode(reply.Body.Bytes(), reply.Header().Get("Content-Type")))
	}
	return reply
}

func (p *Proxy) rearm(r *rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.spent = false
}

func (p *Proxy) remember(w *watch, sent request, stored fields) {
	// A delete may answer with a Status. What has gone is kept, for the role of what it owned.
	if o := (&unstructured.Unstructured{Object: stored}); sent.namespace == w.namespace && o.GetUID() != "" {
		o.SetManagedFields(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		// Replies can overtake each other.
		if key := [2]string{sent.kind, o.GetName()}; w.memory[key] == nil || revision(w.memory[key]) <= revision(o) {
			w.memory[key] = o
		}
	}
}

func revision(o *unstructured.Unstructured) int64 {
	n, _ := strconv.ParseInt(o.GetResourceVersion(), 10, 64)
	return n
}
