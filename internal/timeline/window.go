package timeline

import (
	"time"

	"github.com/capsize-e2e/capsize/chaos"
)

// A Window is a span over which an invariant was expected. It is recorded when it closes.
type Window struct {
	Invariant chaos.Invariant `json:"invariant"`
	Of        chaos.Role      `json:"of,omitempty"`
	Mentions  string          `json:"mentions,omitempty"`
	Counts    map[string]int  `json:"counts,omitempty"`
	// That is the expression, whose values are events of their own.
	That string `json:"that,omitempty"`
	// Bystander means that the window is about the bystander cluster.
	Bystander bool `json:"bystander,omitempty"`
	// UIDs are the objects that must go.
	UIDs []string `json:"uids,omitempty"`
	// Since is when the actions began whose effect is expected. Nothing from before it counts as that effect.
	Since time.Duration `json:"since,omitempty"`
	From  time.Duration `json:"from"`
	Bound time.Duration `json:"bound"`
	// More is the time that was added because the machine was starved.
	More time.Duration `json:"more,omitempty"`
	// Closed is the moment that the runner judged, if that was not the deadline. Events can come between it
	// and the recording of the window.
	Closed time.Duration `json:"closed,omitempty"`
}

// Deadline is when the time runs out.
func (w Window) Deadline() time.Duration { return w.From + w.Bound + w.More }

func (s *State) applyWindow(w *Window) {
	if w.Bystander || w.Invariant == chaos.Settles || w.Invariant == chaos.NoLeak {
		return // No step asks for these.
	}
	s.Waited = s.Now
	switch w.Invariant {
	case chaos.Terminates:
		for _, o := range s.tracked(w.UIDs) {
			o.Judged = true
		}
	case chaos.Recovers:
		s.mayRollOut = false
		if w.Of == chaos.Cluster {
			s.Recovered = s.Now
		}
		for _, in := range s.Injections {
			in.outlived = true
		}
		if w.Of != chaos.Endpoint {
			s.Cutoff = s.Now
		}
		if w.Of != chaos.Endpoint && w.Of != chaos.Cluster {
			s.Replaced = s.Now
		}
	}
}
