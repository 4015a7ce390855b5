package apiproxy

import (
	"context"
	"time"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// gatherTime is the longest that a write is held for other clusters to reach theirs.
	gatherTime     = 15 * time.Second
	restartTimeout = 2 * time.Minute
)

// A pendingKill is one kill of a manager, which serves every write that is held for it.
type pendingKill struct {
	// due says that there are no more writes to wait for.
	due chan struct{}
	// done is closed once the manager is back, or err says why it is not.
	done chan struct{}
	err  error
}

// kill holds a write until its manager is dead, and publishes it once that is back.
func (p *Proxy) kill(w *watch, write timeline.Write, sender Manager) {
	pending := p.joinKill(w, sender)
	<-pending.done
	p.mu.Lock()
	w.awaitedKills--
	p.mu.Unlock()
	if pending.err != nil {
		write.Error = pending.err.Error()
	}
	w.publish(write)
}

// joinKill returns a manager's pending kill, and starts one if there is none.
func (p *Proxy) joinKill(w *watch, m Manager) *pendingKill {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.awaitedKills++
	pending := p.pendingKills[m.Name]
	if pending == nil {
		pending = &pendingKill{due: make(chan struct{}, 1), done: make(chan struct{})}
		p.pendingKills[m.Name] = pending
		go p.runKill(pending, m)
	}
	if !p.moreKillsExpected() {
		for _, each := range p.pendingKills {
			each.stopGathering()
		}
	}
	return pending
}

func (k *pendingKill) stopGathering() {
	select {
	case k.due <- struct{}{}:
	default:
	}
}

// moreKillsExpected holds while some cluster has yet to reach the write at which it wants a kill.
// The caller holds p.mu.
func (p *Proxy) moreKillsExpected() bool {
	for _, w := range p.watches {
		if w.awaitedKills > 0 {
			continue // Its later writes may depend on the one that is held.
		}
		for _, r := range w.rules {
			if hostapi.Kills(r.Fault) && !r.spent {
				return true
			}
		}
	}
	return false
}

func (p *Proxy) runKill(pending *pendingKill, m Manager) {
	defer close(pending.done)
	select {
	case <-pending.due:
	case <-time.After(gatherTime):
	}
	ctx, cancel := context.WithTimeout(context.Background(), restartTimeout)
	defer cancel()
	pending.err = m.Kill(ctx)

	// A write that comes from now on is the successor's, and needs a kill of its own.
	p.mu.Lock()
	delete(p.pendingKills, m.Name)
	p.mu.Unlock()

	if pending.err == nil {
		pending.err = m.AwaitReady(ctx)
	}
}
