package timeline

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
)

// A Step marks the start or the end of a planned step.
type Step struct {
	// Number counts from 1.
	Number int  `json:"number"`
	Done   bool `json:"done,omitempty"`
}

// A Verb is something that the runner did or saw.
type Verb string

// The verbs.
const (
	Saw      Verb = "saw"
	Waited   Verb = "waited for"
	Created  Verb = "created"
	Deleted  Verb = "deleted"
	Injected Verb = "injected"
	Proved   Verb = "proved"
	Refused  Verb = "refused"
	Lifting  Verb = "lifting"
	Lifted   Verb = "lifted"
)

// An Action is a step's effect.
type Action struct {
	Verb Verb `json:"verb"`
	// Subject is a trigger, a role, a fault or an interval.
	Subject string `json:"subject"`
	// UIDs are the objects that were created or deleted, or the Machine that a fault is aimed at.
	UIDs []string `json:"uids,omitempty"`
	// Cascade marks a delete that has Kubernetes itself remove the dependents at once.
	Cascade bool `json:"cascade,omitempty"`
	// Injection numbers a fault's injection, from 1, and ties its proof and its lift to it.
	Injection int `json:"injection,omitempty"`
	// With holds the parameters that the scenario gives a fault, or their defaults.
	With map[string]string `json:"with,omitempty"`
	// Effect is that of the fault that was injected.
	Effect Effect `json:"effect,omitempty"`
	// Fixture marks the injection of set-up, such as a pod, that stays through the teardown.
	Fixture bool `json:"fixture,omitempty"`
	// StartsBound marks a proof from which the next bound runs, since only then has the fault done its work.
	StartsBound bool `json:"startsBound,omitempty"`
}

// Done words an action as a known issue's `after` does: "delete ROLE", "delete ROLE foreground", or a
// fault and the values of its parameters. It is empty for any other action.
func (a Action) Done() string {
	switch {
	case a.Verb == Deleted && a.Cascade && a.Subject != string(chaos.Namespace):
		return "delete " + a.Subject + " foreground"
	case a.Verb == Deleted:
		return "delete " + a.Subject
	case a.Verb != Injected:
		return ""
	}
	words := []string{a.Subject}
	for _, name := range slices.Sorted(maps.Keys(a.With)) {
		words = append(words, a.With[name])
	}
	return strings.Join(words, " ")
}

// An Injection is a fault, and when each stage of it came. A stage that has not come is 0.
type Injection struct {
	Action
	At, Proved, Refused, Lifting, Lifted time.Duration
	// outlived means that the cluster has recovered since.
	outlived bool
}

// InForce holds until the fault is lifted, or the cluster has recovered from it.
func (in *Injection) InForce() bool { return in.Lifted == 0 && !in.outlived }

// A Window is a span over which an invariant was expected. It is recorded when it closes.
type Window struct {
	Invariant chaos.Invariant `json:"invariant"`
	Of        chaos.Role      `json:"of,omitempty"`
	Mentions  string          `json:"mentions,omitempty"`
	Counts    map[string]int  `json:"counts,omitempty"`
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

// Measured holds for the windows whose times a result lists.
func (w Window) Measured() bool {
	switch w.Invariant {
	case chaos.NoCollateral, chaos.Settles:
		return false
	case chaos.NoLeak:
		return w.Of == ""
	}
	return !w.Bystander
}
