package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Request builds one diagnosis, from one scene or from several.
type Request struct {
	// Kubectl starts each command. By default it is kubectl alone.
	Kubectl []string
	// Resources are the real ones, by which the risk of stripping a finalizer is told.
	Resources []chaos.Resource

	trees  []*diagnosis.Node
	steps  []step
	unseen []string
}

// Diagnosis returns what has been found so far.
func (q *Request) Diagnosis() diagnosis.Diagnosis {
	d := diagnosis.Diagnosis{Trees: append([]*diagnosis.Node{}, q.trees...), Unseen: q.unseen}
	slices.SortStableFunc(q.steps, func(a, b step) int { return cmp.Compare(a.danger, b.danger) })
	given := map[diagnosis.Step]bool{}
	for _, s := range q.steps {
		if s.LastResort = s.danger == stripping; !given[s.Step] {
			given[s.Step], d.WayOut = true, append(d.WayOut, s.Step)
		}
	}
	return d
}

// A study is an inquiry's work on one scene.
type study struct {
	*Request
	*world
	nodes map[*object]*diagnosis.Node
	// visited holds the objects that have a node, in the order in which they got it.
	visited []*object
}

func (q *Request) study(scene *timeline.Scene) *study {
	for _, unseen := range scene.Unseen {
		if !slices.Contains(q.unseen, unseen) {
			q.unseen = append(q.unseen, unseen)
		}
	}
	return &study{Request: q, world: newWorld(scene), nodes: map[*object]*diagnosis.Node{}}
}

// Stuck adds a tree for each of some objects that is there, unless it is part of another's.
func (q *Request) Stuck(scene *timeline.Scene, uids []string) {
	s := q.study(scene)
	roots := s.present(uids)
	slices.SortStableFunc(roots, func(a, b *object) int { return cmp.Compare(s.depth(a), s.depth(b)) })
	for _, root := range roots {
		if s.nodes[root] == nil {
			q.trees = append(q.trees, s.grow(root))
		}
	}
	for _, o := range slices.Clone(s.visited) {
		s.findCauses(o)
	}
	s.findCycles()
}

// Terminating returns the UIDs of all that is being deleted.
func Terminating(scene *timeline.Scene) (uids []string) {
	for _, o := range scene.Objects {
		if o.Deleting && !o.Gone {
			uids = append(uids, o.UID)
		}
	}
	return uids
}

// depth orders objects so that those which wait for others come first.
func (s *study) depth(o *object) int {
	const deepest = 10 // Owners can form a cycle.
	if o.Kind == "Namespace" {
		return -2
	}
	if o.Is("Cluster") {
		return -1
	}
	depth := 0
	for ; o != nil && len(o.Owners) > 0 && depth < deepest; depth++ {
		o = s.byUID[o.Owners[0].UID]
	}
	return depth
}

// grow gives each object one place in the tree: under an owner if it can, and else under whatever waits for it.
func (s *study) grow(root *object) *diagnosis.Node {
	type edge struct{ from, to *object }
	var direct, loose []edge
	follow := func(o *object) {
		if !o.Deleting {
			return
		}
		near, far := s.waitsFor(o)
		slices.SortStableFunc(far, func(a, b *object) int { return cmp.Compare(s.depth(a), s.depth(b)) })
		for _, other := range near {
			direct = append(direct, edge{o, other})
		}
		// The latest come first, so that a Cluster's strays go under it and not under its namespace.
		for _, other := range slices.Backward(far) {
			loose = append(loose, edge{o, other})
		}
	}
	tree := s.node(root)
	for follow(root); len(direct)+len(loose) > 0; {
		var e edge
		if len(direct) > 0 {
			e, direct = direct[0], direct[1:]
		} else {
			e, loose = loose[len(loose)-1], loose[:len(loose)-1]
		}
		if s.nodes[e.to] == nil {
			s.attach(e.from, e.to)
			follow(e.to)
		}
	}
	return tree
}

// attach puts an object under another, unless it has a place already.
func (s *study) attach(parent, child *object) {
	if s.nodes[child] == nil {
		s.nodes[parent].WaitsFor = append(s.nodes[parent].WaitsFor, s.node(child))
	}
}

func (s *study) node(o *object) *diagnosis.Node {
	n := &diagnosis.Node{Object: o.String(), Kind: o.Kind, Event: o.Event, LoggedError: o.Error}
	if o.OldError != "" {
		n.LoggedError = "(long ago) " + o.OldError
	}
	if o.Deleting {
		n.DeletingSeconds = new(max(s.Taken.Sub(o.DeletedAt), 0).Round(time.Second).Seconds())
	}
	if c := complaint(o); c.Type != "" {
		n.Condition = c.String()
	}
	for _, finalizer := range o.Finalizers {
		n.Finalizers = append(n.Finalizers, s.describeFinalizer(o, finalizer))
	}
	s.nodes[o], s.visited = n, append(s.visited, o)
	return n
}

// findCycles blames an object from which waiting leads to no cause, and so only back to itself.
func (s *study) findCycles() {
	waiters, explained := map[*object][]*object{}, map[*object]bool{}
	for _, o := range s.visited {
		direct, loose := s.waitsFor(o)
		for _, other := range slices.Concat(direct, loose) {
			waiters[other] = append(waiters[other], o)
		}
	}
	explain := func(o *object) {
		for queue := []*object{o}; len(queue) > 0; queue = queue[1:] {
			if !explained[queue[0]] {
				explained[queue[0]], queue = true, append(queue, waiters[queue[0]]...)
			}
		}
	}
	for _, o := range s.visited {
		if direct, loose := s.waitsFor(o); len(s.nodes[o].Causes) > 0 || len(direct)+len(loose) == 0 || !o.Deleting {
			explain(o)
		}
	}
	for _, o := range slices.Backward(s.visited) {
		if !explained[o] {
			s.cause(o, "Cycle", "it waits for objects that wait for it")
			s.offerStrip(o)
			explain(o)
		}
	}
}
