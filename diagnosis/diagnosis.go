// Package diagnosis holds the answer to "why is this stuck?", as results and `capsize explain -o json` give it.
package diagnosis

import "time"

// A Diagnosis follows objects down to root causes, and offers remediation steps.
type Diagnosis struct {
	Trees []*Node `json:"trees"`
	// WayOut holds the remediation steps, safest first. For a stuck deletion, stop as soon as the object goes.
	WayOut []Step `json:"wayOut,omitempty"`
	// Unseen says what could not be looked at.
	Unseen []string `json:"unseen,omitempty"`
}

// A State sums up a tree.
type State string

// The states.
const (
	// Healthy: nothing waits, and nothing is wrong.
	Healthy State = "healthy"
	// InProgress: something waits, for no longer than is usual.
	InProgress State = "in progress"
	// Stuck: the tree has a cause.
	Stuck State = "stuck"
	// Unknown: nothing is wrong with what could be seen, but parts of the cluster could not.
	Unknown State = "unknown"
)

// A Node is an object. It is a root cause if it has Causes.
type Node struct {
	// Object is "Kind namespace/name".
	Object string `json:"object"`
	Kind   string `json:"kind"`
	// State is set at the top of each tree that `capsize explain` has surveyed.
	State State `json:"state,omitempty"`
	// Waits says what it has yet to get, or what holds up its deletion. Since is zero if it is not known.
	Waits          string    `json:"waits,omitempty"`
	Since          time.Time `json:"since,omitzero"`
	WaitingSeconds float64   `json:"waitingSeconds,omitempty"`
	// DeletingSeconds is for how long it has been deleting, or nil if it is not.
	DeletingSeconds *float64    `json:"deletingSeconds,omitempty"`
	Finalizers      []Finalizer `json:"finalizers,omitempty"`
	// The last that was said of it: by itself, in a warning, and in its controller's log.
	Condition   string `json:"condition,omitempty"`
	Event       string `json:"event,omitempty"`
	LoggedError string `json:"loggedError,omitempty"`
	// Workload holds what a look into the workload cluster adds.
	Workload []string `json:"workload,omitempty"`
	Causes   []Cause  `json:"causes,omitempty"`
	// RuledOut is set where no cause was found.
	RuledOut []string `json:"ruledOut,omitempty"`
	WaitsFor []*Node  `json:"waitsFor,omitempty"`
}

// A Finalizer names the controller that should remove it, if that is known.
type Finalizer struct {
	Name       string `json:"name"`
	Controller string `json:"controller,omitempty"`
	// Running is nil if that could not be seen.
	Running *bool `json:"running,omitempty"`
}

// A Cause has a fixed word for programs, and a sentence for people.
type Cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// A Step is one thing to try. Some have no command.
type Step struct {
	Action string `json:"action"`
	// Command is quoted for a POSIX shell.
	Command string `json:"command,omitempty"`
	Risk    string `json:"risk"`
	// LastResort marks the stripping of a finalizer.
	LastResort bool `json:"lastResort,omitempty"`
}

// Roots returns the nodes that have causes, in the order of the trees.
func (d Diagnosis) Roots() []*Node {
	var roots []*Node
	for _, n := range d.Trees {
		if len(n.Causes) > 0 {
			roots = append(roots, n)
		}
		roots = append(roots, Diagnosis{Trees: n.WaitsFor}.Roots()...)
	}
	return roots
}
