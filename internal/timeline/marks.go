package timeline

import (
	"slices"
	"time"
)

// Marks are the moments to which the next step is relative.
type Marks struct {
	// Acted is the last create, delete, inject or lift. Waited is the end of the last wait of any kind.
	Acted, Waited time.Duration
	// Disturbed is the first of the latest actions that had no wait between them.
	Disturbed time.Duration
	// Asked is the last action, proof or start of a step. A probe or a listing that began earlier shows nothing.
	Asked time.Duration
	// Cutoff is the last delete or inject, or the close of a window in which the cluster recovered.
	// What had gone by then belongs to an earlier step.
	Cutoff time.Duration
	// Replaced is the close of the last window that waited for a Machine to be replaced.
	Replaced time.Duration
	// HandedOver is the end of the last move or provider's upgrade.
	HandedOver time.Duration
	// Recovered is the close of the last window that waited for the Cluster to recover.
	Recovered time.Duration
	// Backoff is how long a lifted fault blocked a deletion. A controller's next retry may be that far off.
	Backoff time.Duration
}

// Fresh reports whether a probe or a listing that began at some time is evidence for the step in hand.
// A record of revision 0 cannot tell.
func (s *State) Fresh(began time.Duration) bool { return s.Revision == 0 || began >= s.Asked }

func (s *State) applyAction(a *Action) {
	// The management cluster's conditions lag behind such a change.
	s.needsCensus = s.needsCensus || a.InWorkload
	switch a.Verb {
	case Saw, Waited:
		s.Waited = s.Now
	case Created:
		s.applyCreation()
		for _, uid := range a.UIDs {
			s.applied[uid] = true
		}
	case Deleted:
		s.disturb()
		s.Backoff = 0
		for _, o := range s.tracked(a.UIDs) {
			o.Deleted = true
			o.Struck = s.Now
		}
	case Injected:
		s.disturb()
		injection := &Injection{Action: *a, At: s.Now}
		if s.Revision < 2 {
			injection.Effect = effectBeforeRevision2(a.Subject)
		}
		s.Injections = append(s.Injections, injection)
		for _, o := range s.tracked(a.UIDs) {
			o.harmed = true
			o.Struck = s.Now
		}
	case Proved, Refused, Lifting, Lifted:
		s.advanceInjection(a)
	case Patched, Applied, Ran, Scaling, Upgrading:
		s.disturb()
		s.applyRequest(a)
	case Moving, MoveFailed, Left, Moved:
		s.applyMove(a)
	case Added:
		for _, uid := range a.UIDs {
			s.added[uid] = true
		}
	case CaughtUp:
		s.restartBound()
		s.Asked = s.Now
	case Restarted:
		s.startOver()
	}
}

func (s *State) applyCreation() {
	// The controllers were at work before the last object was created.
	cutoff := s.Cutoff
	if len(s.applied) == 0 {
		cutoff = 0
	}
	s.disturb()
	s.Cutoff = cutoff
}

// startOver forgets the clusters that have been torn down, so that they count for nothing in their successors' lives.
func (s *State) startOver() {
	s.Objects = slices.DeleteFunc(s.Objects, func(o *Tracked) bool { return o.Gone && s.isOwn(o) })
	for _, cluster := range s.Clusters {
		delete(s.Probes, cluster)
	}
	s.requests = requests{}
	s.Cutoff = s.Now
}

// isOwn holds for the scenario's namespace, and for what is in it.
func (s *State) isOwn(o *Tracked) bool {
	return o.Namespace == s.Namespace || (o.Kind == "Namespace" && o.Name == s.Namespace)
}

func (s *State) disturb() {
	if s.Waited >= s.Acted {
		s.Disturbed = s.Now
	}
	s.restartBound()
	s.Asked = s.Now
	s.Cutoff = s.Now
	delete(s.rests, s.Namespace)
}

// restartBound keeps only as much of the allowance for back-off as has not run out.
func (s *State) restartBound() {
	elapsed := s.Now - s.Acted
	s.Backoff = max(s.Backoff-elapsed, 0)
	s.Acted = s.Now
}

func (s *State) advanceInjection(a *Action) {
	in := s.injection(a)
	if in == nil {
		return
	}
	s.Asked = s.Now
	switch a.Verb {
	case Proved:
		in.Proved = s.Now
		if in.Effect == UpgradesProvider {
			s.HandedOver = s.Now
		}
		if a.StartsBound {
			s.restartBound()
		}
	case Refused:
		in.Refused = s.Now
	case Lifting:
		in.Lifting = s.Now
		s.restartBound()
		s.allowForBackoff(in)
		delete(s.rests, s.Namespace)
	case Lifted:
		in.Lifted = s.Now
		s.Acted = s.Now
		for _, o := range s.tracked(in.UIDs) {
			o.harmed = false
			if !o.Leaving() {
				o.Struck = 0
			}
		}
	}
}

// injection finds the one that an action is about. A record of revision 0 has no numbers, so there it is
// the first of that name which has yet to reach the action's stage.
func (s *State) injection(a *Action) *Injection {
	for _, in := range s.Injections {
		reached := in.Lifted > 0
		if a.Verb == Proved || a.Verb == Refused {
			reached = in.Proved > 0 || in.Refused > 0
		}
		if in.Subject == a.Subject && in.Injection == a.Injection && !reached {
			return in
		}
	}
	return nil
}

// allowForBackoff counts from the oldest deletion that is still pending, or from the injection if that is later.
func (s *State) allowForBackoff(in *Injection) {
	for _, o := range Present(s.Objects) {
		if o.Deleting && o.Namespace != s.Bystander {
			blockedSince := max(o.LeavingSince, in.At)
			s.Backoff = max(s.Backoff, s.Now-blockedSince)
		}
	}
}

func (s *State) tracked(uids []string) []*Tracked {
	var objects []*Tracked
	for _, uid := range uids {
		if o := s.byUID[uid]; o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}
