// Package diagnosis holds the answer to "why is this stuck?", as results and `capsize explain -o json` give it.
package diagnosis

// A Diagnosis follows objects down to root causes, and offers remediation steps.
type Diagnosis struct {
	Trees []*Node `json:"trees"`
	// WayOut holds the remediation steps, safest first. For a stuck deletion, stop as soon as the object goes.
	WayOut []Step `json:"wayOut,omitempty"`
	// Unseen says what could not be looked at.
	Unseen []string `json:"unseen,omitempty"`
}

// A Node is an object. It is a root cause if it has Causes.
type Node struct {
	// Object is "Kind namespace/name".
	Object string `json:"object"`
	Kind   string `json:"kind"`
	// DeletingSeconds is for how long it has been deleting, or nil if it is not.
	DeletingSeconds *float64    `json:"deletingSeconds,omitempty"`
	Finalizers      []Finalizer `json:"finalizers,omitempty"`
	// The last that was said of it: by itself, in a warning, and in its controller's log.
	Condition   string  `json:"condition,omitempty"`
	Event       string  `json:"event,omitempty"`
	LoggedError string  `json:"loggedError,omitempty"`
	Causes      []Cause `json:"causes,omitempty"`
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
