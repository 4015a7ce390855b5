package apiproxy

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

type rule struct {
	hostapi.Rule
	// spent means that it has met its write.
	spent  bool
	lifted chan struct{}
}

func (r *rule) fits(write timeline.Write) bool {
	if hostapi.Kills(r.Fault) && !write.Killable {
		return false
	}
	return !r.spent && write.Is(r.Write)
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
		return nil
	}
	if i := slices.IndexFunc(w.rules, func(r *rule) bool { return r.Rule == wanted }); i >= 0 {
		close(w.rules[i].lifted)
		w.rules = slices.Delete(w.rules, i, i+1)
	}
	return nil
}

// match names a write, and spends the first rule that fits it.
func (p *Proxy) match(w *watch, sent *request, sender Manager) (timeline.Write, *rule) {
	// A controller can hear of a new object before the reply to its create has come by, and with it the object's role.
	if !p.isCached(w, sent) {
		w.awaitCreates()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	write := w.cache.describe(sent, w.namespace)
	write.By = sender.Name
	write.Killable = sender.Kill != nil
	write.Watched = p.hasStream(sender.Name, sent.resource)
	for _, r := range w.rules {
		if r.fits(write) {
			r.spent = true
			write.Fault = r.Fault
			write.Injection = r.Injection
			return write, r
		}
	}
	return write, nil
}

func (p *Proxy) isCached(w *watch, sent *request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return w.cache[sent.key()] != nil
}

// rearm has a spent rule wait for another write.
func (p *Proxy) rearm(r *rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.spent = false
}
