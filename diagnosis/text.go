package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// String draws the trees, and lists the remediation steps. No text from a cluster can start a line of its own.
func (d Diagnosis) String() string {
	var p printer
	for _, tree := range d.Trees {
		p.tree(tree, "", "")
	}
	for _, unseen := range d.Unseen {
		p.line("", "Not seen: "+unseen)
	}
	if len(d.WayOut) > 0 {
		p.line("", d.stepsHeading())
	}
	for i, step := range d.WayOut {
		p.line(fmt.Sprintf("%2d. ", i+1), step.Action)
		if step.Command != "" {
			p.line("      $ ", step.Command)
		}
		p.line("    ", "Risk: "+step.Risk)
	}
	return strings.Join(p.lines, "\n")
}

// stepsHeading says when to stop only if something is being deleted. Otherwise nothing is meant to go, or
// each step removes a leftover of its own.
func (d Diagnosis) stepsHeading() string {
	const heading = "Way out, safest first."
	if slices.ContainsFunc(d.Trees, func(n *Node) bool { return n.DeletingSeconds != nil }) {
		return heading + " Stop once it has gone."
	}
	return heading
}

type printer struct{ lines []string }

// line adds exactly one line, whatever white space the text holds.
func (p *printer) line(indent, text string) {
	p.lines = append(p.lines, indent+strings.Join(strings.Fields(text), " "))
}

// fact adds a line, unless there is nothing to say.
func (p *printer) fact(indent, label, text string) {
	if text != "" {
		p.line(indent, label+": "+text)
	}
}

// tree starts a node's first line with branch, and all that is under it with indent.
func (p *printer) tree(n *Node, branch, indent string) {
	p.line(branch, n.title())
	if len(n.WaitsFor) > 0 {
		p.facts(n, indent+"│  ")
	} else {
		p.facts(n, indent+"   ")
	}
	for i, child := range n.WaitsFor {
		if i == len(n.WaitsFor)-1 {
			p.tree(child, indent+"└─ ", indent+"   ")
		} else {
			p.tree(child, indent+"├─ ", indent+"│  ")
		}
	}
}

func (p *printer) facts(n *Node, indent string) {
	for _, cause := range n.Causes {
		p.fact(indent, "CAUSE "+cause.Reason, cause.Message)
	}
	p.fact(indent, "waits", n.describeWait())
	for _, fact := range n.Workload {
		p.fact(indent, "in the workload cluster", fact)
	}
	// What only waits for others has nothing to add.
	if len(n.Causes) == 0 && len(n.WaitsFor) > 0 {
		return
	}
	for _, finalizer := range n.Finalizers {
		p.fact(indent, "finalizer", finalizer.describe())
	}
	p.fact(indent, "condition", n.Condition)
	p.fact(indent, "event", n.Event)
	p.fact(indent, "logged", n.LoggedError)
	p.fact(indent, "ruled out", strings.Join(n.RuledOut, "; "))
}

func (n *Node) title() string {
	title := n.Object
	if n.DeletingSeconds != nil {
		title += ", deleting for " + describeSeconds(*n.DeletingSeconds)
	}
	if n.State != "" {
		title += ": " + string(n.State)
	}
	return title
}

func (n *Node) describeWait() string {
	if n.Since.IsZero() {
		return n.Waits
	}
	since := n.Since.UTC().Format(time.RFC3339)
	return fmt.Sprintf("%s (%s, since %s)", n.Waits, describeSeconds(n.WaitingSeconds), since)
}

func describeSeconds(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

func (f Finalizer) describe() string {
	switch {
	case f.Controller == "":
		return f.Name + " (its controller is not known)"
	case f.Running == nil:
		return f.Name + ", for " + f.Controller + " to remove"
	case *f.Running:
		return f.Name + ", for " + f.Controller + " to remove (running)"
	}
	return f.Name + ", for " + f.Controller + " to remove (NOT RUNNING)"
}
