package timeline

import (
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// A Rest is a stretch in which a namespace's clusters have become ready and nobody touches them.
// It does not end if they stop being ready by themselves: that is what a flapping condition does.
type Rest struct {
	Since   time.Duration
	Changes []TimedChange
}

// A TimedChange is a change, and when it was seen.
type TimedChange struct {
	Change
	At time.Duration
}

// Calm returns when the edits that trail a cluster's becoming ready are over: at the first gap as long as grace.
// Edits that never leave one are no longer trailing after five times that.
func (r *Rest) Calm(grace time.Duration) time.Duration {
	calm := r.Since + grace
	for _, c := range r.Changes {
		if c.At < calm && len(c.Edits()) > 0 {
			calm = min(c.At+grace, r.Since+5*grace)
		}
	}
	return calm
}

// BystanderLosses returns the bystander's objects that have been deleted. A cluster that is coming up makes
// and removes things of its own, such as kubeadm's lock, so until it is calm only Cluster API's groups count.
func (s *State) BystanderLosses() []*Tracked {
	if s.Bystander == "" {
		return nil
	}
	var lost []*Tracked
	rest := s.rests[s.Bystander]
	for _, o := range s.Objects {
		if o.Namespace != s.Bystander || !o.Leaving() {
			continue
		}
		wentWhenCalm := rest != nil && o.LeavingSince > rest.Calm(s.Grace)
		if wentWhenCalm || strings.HasSuffix(o.Group, kube.CoreGroup) {
			lost = append(lost, o)
		}
	}
	return lost
}

// Rest returns the rest that a namespace is in, or nil.
func (s *State) Rest(namespace string) *Rest { return s.rests[namespace] }

// WantsChanges reports whether any check would read the changes that are made in a namespace now.
func (s *State) WantsChanges(namespace string) bool {
	paused := slices.ContainsFunc(s.Objects, func(o *Tracked) bool { return o.Paused && o.Namespace == namespace })
	return paused || s.rests[namespace] != nil
}

func (s *State) applyChange(c *Change) {
	if rest := s.rests[c.Namespace]; rest != nil {
		rest.Changes = append(rest.Changes, TimedChange{Change: *c, At: s.Now})
	}
}

func (s *State) noticeRests() {
	if !s.synced {
		return // A Cluster whose Machines have yet to be delivered looks ready.
	}
	if s.Bystander != "" && s.rests[s.Bystander] == nil && s.BystanderReady() {
		s.rests[s.Bystander] = &Rest{Since: s.Now}
	}
	clustersReady := chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}
	// A cluster looks ready for a moment after a patch. The rollout that may follow is no rest.
	if s.mayRollOut && !s.Holds(clustersReady) {
		delete(s.rests, s.Namespace)
	}
	if s.rests[s.Namespace] == nil && !s.underFault() && !s.Moving && s.Holds(clustersReady) {
		s.rests[s.Namespace] = &Rest{Since: s.Now}
	}
}

// underFault holds while a fault may give the controllers a reason to keep writing.
func (s *State) underFault() bool {
	return slices.ContainsFunc(s.Injections, func(in *Injection) bool {
		return !in.Fixture && in.InForce()
	})
}
