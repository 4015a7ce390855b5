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
	Patched  Verb = "patched"
	Applied  Verb = "applied"
	// Added follows Applied, for each object that was not there before.
	Added Verb = "added"
	Ran   Verb = "ran"
	// CaughtUp follows Ran, once the program has ended and the record has all that it did.
	CaughtUp Verb = "caught up"
	Scaling  Verb = "began to scale"
	// Upgrading is about Kubernetes. The upgrade of a provider is a fault.
	Upgrading Verb = "began to upgrade"
	// A move is Moving, and then either MoveFailed, or Left and Moved. Between the last two the watches start anew.
	Moving     Verb = "began to move"
	MoveFailed Verb = "failed to move"
	Left       Verb = "is following"
	Moved      Verb = "moved"
	// Restarted comes between the teardown of a cluster and its creation under the same name.
	Restarted Verb = "is starting over with"
)

// An Action is a step's effect.
type Action struct {
	Verb Verb `json:"verb"`
	// Subject is a trigger, a role, a fault or an interval.
	Subject string `json:"subject"`
	// UIDs are the objects that were created or deleted, or the Machine that a fault is aimed at.
	UIDs []string `json:"uids,omitempty"`
	// To is the number of Machines, or the version, that the objects were asked to have.
	To string `json:"to,omitempty"`
	// Error says why a move failed.
	Error string `json:"error,omitempty"`
	// InWorkload marks a change to the workload cluster's objects.
	InWorkload bool `json:"inWorkload,omitempty"`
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

// EndsLife holds for an action after which other objects stand for the scenario's clusters.
func (a *Action) EndsLife() bool { return a != nil && (a.Verb == Restarted || a.Verb == Left) }

// Done words an action as a known issue's `after` does: a step's key and target, "delete ROLE foreground", or a
// fault and the values of its parameters. It is empty for an action that changes nothing.
func (a *Action) Done() string {
	keys := map[Verb]string{
		Deleted: "delete", Patched: "patch", Applied: "apply", Ran: "run",
		Scaling: "scale", Upgrading: "upgrade", Moving: "move",
	}
	switch {
	case a.Verb == Deleted && a.Cascade && a.Subject != string(chaos.Namespace):
		return "delete " + a.Subject + " foreground"
	case keys[a.Verb] != "":
		return keys[a.Verb] + " " + a.Subject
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
