package cloudproxy

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// A rule is one that is in force.
type rule struct {
	hostapi.CallRule
	hostapi.CallReport
	// fitted counts the cluster's calls that have fitted it.
	fitted int
	// expired is the credential that ExpireSession refuses, once it has met one.
	expired [sha256.Size]byte
	lifted  chan struct{}
	// inFlight counts the calls that it has caught and that are not over yet.
	inFlight sync.WaitGroup
}

// AddRule implements hostapi.CloudInterceptor.
func (p *Proxy) AddRule(added hostapi.CallRule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &rule{CallRule: added, lifted: make(chan struct{})})
}

// Report implements hostapi.CloudInterceptor.
func (p *Proxy) Report(id string) hostapi.CallReport {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.rules {
		if r.ID == id {
			return r.CallReport
		}
	}
	return hostapi.CallReport{}
}

// LiftRule implements hostapi.CloudInterceptor.
func (p *Proxy) LiftRule(lifted hostapi.CallRule) {
	for _, r := range p.remove(lifted) {
		close(r.lifted)
		r.inFlight.Wait()
	}
}

func (p *Proxy) remove(wanted hostapi.CallRule) (removed []*rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = slices.DeleteFunc(p.rules, func(r *rule) bool {
		isAlike := r.Cluster == wanted.Cluster && r.Action == wanted.Action
		isIt := isAlike && (wanted.ID == "" || r.ID == wanted.ID)
		if isIt {
			removed = append(removed, r)
		}
		return isIt
	})
	return removed
}

// catch picks the one rule that a call meets, if any. Those that have yet to act come first, or a rule for every
// call would keep all later ones from their proof. The caller holds the lock, and must mark the call done.
func (p *Proxy) catch(c *call) *rule {
	var chosen *rule
	for _, r := range p.rules {
		if !r.count(c) {
			continue
		}
		if chosen == nil || (chosen.Hits > 0 && r.Hits == 0) {
			chosen = r
		}
	}
	if chosen != nil {
		chosen.Hits++
		chosen.expired = c.credential
		chosen.inFlight.Add(1)
	}
	return chosen
}

// count notes a call, and reports whether the rule is due to act on it.
func (r *rule) count(c *call) (due bool) {
	if !r.Call.Fits(c.method, c.path, c.operation) {
		return false
	}
	if c.cluster == "" {
		r.Unattributed++
	}
	if c.cluster != r.Cluster {
		return false
	}
	r.fitted++
	isSpent := r.Times > 0 && r.Hits >= r.Times
	hasNewSession := r.Action == hostapi.ExpireSession && r.Hits > 0 && c.credential != r.expired
	return r.fitted >= r.Nth && !isSpent && !hasNewSession
}
