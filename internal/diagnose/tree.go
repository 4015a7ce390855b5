package diagnose

import (
	"slices"

	"github.com/capsize-e2e/capsize/diagnosis"
)

// An edge says that one object waits for another.
type edge struct{ from, to *object }

// A frontier holds the edges that a tree has yet to follow.
type frontier struct {
	// direct is a queue, and is emptied first.
	direct []edge
	// indirect is a stack, so that a Cluster's strays go under it and not under its namespace.
	indirect []edge
	// holdups is a queue, and is emptied last. isHoldup is set once that has begun.
	holdups  []edge
	isHoldup bool
}

func (f *frontier) next() (edge, bool) {
	if len(f.direct) > 0 {
		first := f.direct[0]
		f.direct = f.direct[1:]
		return first, true
	}
	if last := len(f.indirect) - 1; last >= 0 {
		top := f.indirect[last]
		f.indirect = f.indirect[:last]
		return top, true
	}
	if len(f.holdups) > 0 {
		first := f.holdups[0]
		f.holdups = f.holdups[1:]
		f.isHoldup = true
		return first, true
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
	var direct, indirect []*object
	switch {
	case o.Deleting:
		direct = a.waitsForDirectly(o)
		indirect = a.waitsForIndirectly(o)
		a.sortByDepth(indirect)
	case a.mustGo[o]:
		return
	case o.Is("Cluster") && pending.isHoldup:
		direct = a.foundations(o) // Its other workers have nothing to do with what was asked about.
	default:
		direct = a.parts(o)
	}
	for _, other := range direct {
		pending.direct = append(pending.direct, edge{from: o, to: other})
	}
	for _, other := range a.holdupOf(o).by {
		pending.holdups = append(pending.holdups, edge{from: o, to: other})
	}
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
	node := a.describe(o)
	a.nodes[o] = node
	a.visited = append(a.visited, o)
	return node
}
