package apiproxy

import (
	"context"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// gatherTime is the longest that a write is held for other clusters to reach theirs.
	gatherTime   = 15 * time.Second
	restartLimit = 2 * time.Minute
)

// A doom is one kill of a manager, which serves every write that is held for it.
type doom struct {
	due  chan struct{}
	back chan struct{}
	err  error
}

// kill holds a write until its manager is dead, and publishes it once that is back.
func (p *Proxy) kill(w *watch, write timeline.Write, sender Manager) {
	p.mu.Lock()
	d := p.dooms[sender.Name]
	if d == nil {
		d = &doom{due: make(chan struct{}, 1), back: make(chan struct{})}
		p.dooms[sender.Name] = d
		go p.carryOut(d, sender)
	}
	if !p.killsExpected() {
		for _, gathering := range p.dooms {
			select {
			case gathering.due <- struct{}{}:
			default:
			}
		}
	}
	p.mu.Unlock()
	if <-d.back; d.err != nil {
		write.Error = d.err.Error()
	}
	w.publish(write)
}

// killsExpected holds while some cluster has yet to reach the write at which it wants a kill.
func (p *Proxy) killsExpected() bool {
	for _, w := range p.watches {
		if slices.ContainsFunc(w.rules, func(r *rule) bool { return hostapi.Kills(r.Fault) && !r.spent }) {
			return true
		}
	}
	return false
}

func (p *Proxy) carryOut(d *doom, m Manager) {
	defer close(d.back)
	select {
	case <-d.due:
	case <-time.After(gatherTime):
	}
	ctx, cancel := context.WithTimeout(context.Background(), restartLimit)
	defer cancel()
	d.err = m.Kill(ctx)
	// A write that comes from now on is the successor's, and needs a kill of its own.
	p.mu.Lock()
	delete(p.dooms, m.Name)
	p.mu.Unlock()
	if d.err == nil {
		d.err = m.AwaitReady(ctx)
	}
}
