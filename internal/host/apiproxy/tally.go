package apiproxy

import (
	"maps"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// Tallies counts the writes in a namespace, by kind, since the first call that asked about it.
// A loop of writes that change nothing shows here, and in no watch.
func (p *Proxy) Tallies(namespace string) map[string]hostapi.Tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tallies[namespace] == nil {
		p.tallies[namespace] = map[string]hostapi.Tally{}
	}
	return maps.Clone(p.tallies[namespace])
}

func (p *Proxy) tally(namespace, kind string, sender Manager) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if byKind := p.tallies[namespace]; byKind != nil {
		byKind[kind] = hostapi.Tally{Requests: byKind[kind].Requests + 1, By: sender.Name}
	}
}
