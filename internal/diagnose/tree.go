package diagnose

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An edge says that one object waits for another.
type edge struct{ from, to *object }

// A frontier holds the edges that a tree has yet to follow.
type frontier struct {
	// direct is a queue, and is emptied first.
	direct []edge
	// indirect is a stack, so that a Cluster's strays go under it and not under its namespace.
	indirect []edge
}

func (f *frontier) next() (edge, bool) {
	if len(f.direct) > 0 {
		first := f.direct[0]
		f.direct = f.direct[1:]
		return first, true
	}
	if last := len(f.indirect) - 1; last >= 0 {
		latest := f.indirect[last]
		f.indirect = f.indirect[:last]
		return latest, true
	}
	return edge{}, false
}

// growTree gives each object one place in the tree: under an owner if it can, and else under whatever waits for it.
func (a *analysis) growTree(root *object) *diagnosis.Node {
	tree := a.addNode(root)
	var pending frontier
	a.addEdges(&pending, root)
	for {
		e, ok := pending.next()
		if !ok {
			return tree
		}
		if !a.inTree(e.to) {
			a.attach(e.from, e.to)
			a.addEdges(&pending, e.to)
		}
	}
}

func (a *analysis) addEdges(pending *frontier, o *object) {
	if !o.Deleting {
		return
	}
	for _, other := range a.waitsForDirectly(o) {
		pending.direct = append(pending.direct, edge{from: o, to: other})
	}
	indirect := a.waitsForIndirectly(o)
	a.sortByDepth(indirect)
	for _, other := range slices.Backward(indirect) {
		pending.indirect = append(pending.indirect, edge{from: o, to: other})
	}
}

func (a *analysis) inTree(o *object) bool { return a.nodes[o] != nil }

// attach puts an object under another, unless it has a place already.
func (a *analysis) attach(parent, child *object) {
	if a.inTree(child) {
		return
	}
	node := a.nodes[parent]
	node.WaitsFor = append(node.WaitsFor, a.addNode(child))
}

func (a *analysis) addNode(o *object) *diagnosis.Node {
	node := &diagnosis.Node{Object: o.String(), Kind: o.Kind, Event: o.Event, LoggedError: o.Error}
	if o.OldError != "" {
		node.LoggedError = "(long ago) " + o.OldError
	}
	if o.Deleting {
		elapsed := max(a.Taken.Sub(o.DeletedAt), 0)
		node.DeletingSeconds = new(elapsed.Round(time.Second).Seconds())
	}
	if condition := abnormalCondition(o); condition.Type != "" {
		node.Condition = condition.String()
	}
	for _, finalizer := range o.Finalizers {
		node.Finalizers = append(node.Finalizers, a.describeFinalizer(o, finalizer))
	}
	a.nodes[o] = node
	a.visited = append(a.visited, o)
	return node
}

// abnormalCondition returns the condition that says most about what is wrong with an object, if any does.
func abnormalCondition(o *object) timeline.Condition {
	for _, conditionType := range []string{"Deleting", "Ready", "Available"} {
		condition := o.Condition(conditionType)
		if condition.Type != "" && condition.Abnormal() {
			return condition
		}
	}
	return timeline.Condition{}
}
