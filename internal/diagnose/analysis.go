package diagnose

import (
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
)

// An analysis is a request's work on one snapshot.
type analysis struct {
	*graph
	kubectl   kubectl
	resources []chaos.Resource

	nodes map[*object]*diagnosis.Node
	// visited holds the objects that have a node, in the order in which they got it.
	visited []*object
	steps   []step
}

// findCauses applies the table of causes to the objects in the trees.
func (a *analysis) findCauses() {
	table := causes()
	// An object that a finding adds to a tree has its cause already, and is not examined.
	for _, o := range slices.Clone(a.visited) {
		a.examine(o, table)
	}
	for _, c := range table {
		if c.detectOverall != nil {
			a.record(c, c.detectOverall(a))
		}
	}
}

func (a *analysis) examine(o *object, table []cause) {
	state := situation{deleting: o.Deleting, waiting: a.isWaiting(o), ownFinalizer: hasOwnFinalizer(o)}
	found := false
	for _, c := range table {
		if c.detect == nil || !c.appliesTo(state) {
			continue
		}
		if c.fallback && found {
			continue
		}
		findings := c.detect(a, o)
		a.record(c, findings)
		found = found || len(findings) > 0
	}

	// An object that refers to an unknown kind stays stuck even when what it waits for has gone.
	waitingMayHelp := state.waiting && len(a.unknownKinds(o)) == 0
	if o.Deleting && a.hasCause(o) && !waitingMayHelp {
		a.steps = append(a.steps, a.stripFinalizers(o)...)
	}
}

// record puts findings in the trees, and keeps their steps.
func (a *analysis) record(c cause, findings []finding) {
	for _, f := range findings {
		if f.parent != nil {
			a.attach(f.parent, f.object)
		}
		node := a.nodes[f.object]
		found := diagnosis.Cause{Reason: c.reason, Message: f.message}
		if !slices.Contains(node.Causes, found) {
			node.Causes = append(node.Causes, found)
		}
		node.RuledOut = append(node.RuledOut, f.ruledOut...)
		a.steps = append(a.steps, f.steps...)
	}
}

func (a *analysis) hasCause(o *object) bool { return len(a.nodes[o].Causes) > 0 }
