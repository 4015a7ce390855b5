package apiproxy

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A watch is one scenario's interest in its namespace. Proxy.mu guards its cache, its rules and awaitedKills.
type watch struct {
	namespace string
	ended     <-chan struct{}
	writes    chan timeline.Write
	cache     objectCache
	rules     []*rule
	// awaitedKills counts its writes that are held for a kill.
	awaitedKills int
	// creating is held for reading while a create is on its way.
	creating sync.RWMutex
}

// Watch returns the writes for a namespace from now until ctx ends. Its rules end with it.
func (p *Proxy) Watch(ctx context.Context, namespace string) iter.Seq[timeline.Write] {
	w := &watch{
		namespace: namespace,
		ended:     ctx.Done(),
		writes:    make(chan timeline.Write, 256),
		cache:     objectCache{},
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches[namespace] = w
	context.AfterFunc(ctx, func() { p.endWatch(w) })
	return w.all
}

func (p *Proxy) endWatch(w *watch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range w.rules {
		close(r.lifted)
	}
	w.rules = nil
	// A later watch may have taken its place.
	if p.watches[w.namespace] == w {
		delete(p.watches, w.namespace)
	}
}

// all yields the writes as they are published.
func (w *watch) all(yield func(timeline.Write) bool) {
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

func (w *watch) publish(write timeline.Write) {
	select {
	case w.writes <- write:
	case <-w.ended:
	}
}

// awaitCreates returns once the creates that are on their way have been answered.
func (w *watch) awaitCreates() {
	w.creating.Lock()
	w.creating.Unlock() //nolint:staticcheck // It only waits.
}

func (p *Proxy) watchesBut(own *watch) []*watch {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(p.watches)), func(w *watch) bool { return w == own })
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
