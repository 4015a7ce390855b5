// Package timeline is the record of one scenario run: facts on one monotonic
// clock, with no judgement in them and no Secret data.
package timeline

import (
	"time"

	"github.com/capsize-e2e/capsize/internal/policy"
)

// FormatVersion is the version of the saved form.
const FormatVersion = 1

// Revision counts the additions to the format that rules depend on. A record of revision 0 lacks the
// steps, the times at which probes and listings began, and the writes to a cluster at rest.
// One of revision 0 or 1 lacks the faults' effects. One before revision 3 does not show when a failed
// inventory worked again.
const Revision = 3

// File is the name of a saved timeline.
const File = "timeline.jsonl"

// A Timeline is everything that the checks need.
type Timeline struct {
	Header
	Events []Event
}

// A Header holds what is known before a run starts.
type Header struct {
	FormatVersion int    `json:"formatVersion"`
	Revision      int    `json:"revision,omitempty"`
	Scenario      string `json:"scenario"`
	Provider      string `json:"provider"`
	// Note is the profile's word on what the provider is.
	Note string `json:"note,omitempty"`
	// Repeat is the command that runs the scenario again.
	Repeat string `json:"repeat,omitempty"`
	// Kubectl starts a command that is aimed at the run's management cluster, and at no other.
	Kubectl   []string  `json:"kubectl,omitempty"`
	Started   time.Time `json:"started"`
	Namespace string    `json:"namespace"`
	Clusters  []string  `json:"clusters"`
	// Bystander is both the name and the namespace of the bystander cluster, if there is one.
	Bystander    string `json:"bystander"`
	HasInventory bool   `json:"hasInventory"`
	// Kinds lists the custom kinds that are installed, as Kind.group.
	Kinds  []string      `json:"kinds"`
	Policy policy.Policy `json:"policy"`
	// Steps describes each planned step.
	Steps []string `json:"steps,omitempty"`
	// Grace is how long writes may trail after a cluster becomes ready, or is paused.
	Grace time.Duration `json:"grace,omitempty"`
}

// Replay applies the events up to a time, calling visit, if given, after each.
func (t *Timeline) Replay(until time.Duration, visit func(Event, *State)) *State {
	state := NewState(t.Header)
	for _, e := range t.Events {
		if e.At > until {
			break
		}
		state.Apply(e)
		if visit != nil {
			visit(e, state)
		}
	}
	return state
}

// Duration is the time of the last event.
func (t *Timeline) Duration() time.Duration {
	if len(t.Events) == 0 {
		return 0
	}
	return t.Events[len(t.Events)-1].At
}
