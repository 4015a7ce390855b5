package diagnosis

import (
	"fmt"
	"strings"
	"time"
)

// String draws the trees, and lists the way out. No text from a cluster can start a line of its own.
func (d Diagnosis) String() string {
	var text strings.Builder
	line := func(indent, words string) { text.WriteString(indent + strings.Join(strings.Fields(words), " ") + "\n") }
	for _, n := range d.Trees {
		n.draw(line, "", "")
	}
	for _, unseen := range d.Unseen {
		line("", "Not seen: "+unseen)
	}
	if len(d.WayOut) > 0 {
		line("", "Way out, safest first. Stop once it has gone.")
	}
	for i, step := range d.WayOut {
		line(fmt.Sprintf("%2d. ", i+1), step.Action)
		if step.Command != "" {
			line("      $ ", step.Command)
		}
		line("    ", "Risk: "+step.Risk)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (n *Node) draw(line func(indent, words string), first, rest string) {
	title := n.Object
	if n.DeletingSeconds != nil {
		title += ", deleting for " + time.Duration(*n.DeletingSeconds*float64(time.Second)).Round(time.Second).String()
	}
	line(first, title)
	inner := rest + "   "
	if len(n.WaitsFor) > 0 {
		inner = rest + "│  "
	}
	fact := func(label, words string) {
		if words != "" {
			line(inner, label+": "+words)
		}
	}
	for _, c := range n.Causes {
		fact("CAUSE "+c.Reason, c.Message)
	}
	// What only waits has nothing to add.
	if len(n.Causes) > 0 || len(n.WaitsFor) == 0 {
		for _, f := range n.Finalizers {
			fact("finalizer", f.describe())
		}
		fact("condition", n.Condition)
		fact("event", n.Event)
		fact("logged", n.LoggedError)
		fact("ruled out", strings.Join(n.RuledOut, "; "))
	}
	for i, child := range n.WaitsFor {
		if i == len(n.WaitsFor)-1 {
			child.draw(line, rest+"└─ ", rest+"   ")
		} else {
			child.draw(line, rest+"├─ ", rest+"│  ")
		}
	}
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
