package diagnose

import (
	"slices"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Survey adds a tree for each of some objects, in whatever state they are, unless it is part of another's.
// A wait is a cause only once it has lasted longer than is usual.
func (r *Request) Survey(snapshot *timeline.Snapshot, uids []string) {
	a := r.analyze(snapshot)
	a.stuckAfter = r.StuckAfter
	subjects := a.present(uids)
	a.sortByDepth(subjects)
	var roots []*object
	for _, subject := range subjects {
		// Of anything else nothing is known but whether it is being deleted.
		a.mustGo[subject] = !isClusterAPIs(subject) && subject.Cluster == "" && subject.Kind != "Namespace"
		if !a.inTree(subject) {
			roots = append(roots, subject)
			a.growTree(subject)
		}
	}
	a.findCauses()
	a.shareClasses()
	for _, root := range roots {
		tree := a.nodes[root]
		isAtRest := !prune(tree)
		tree.State = a.stateOf(root, isAtRest)
		if tree.State == diagnosis.Healthy {
			// Nothing shows that these still hold.
			tree.Event = ""
			tree.LoggedError = ""
		}
		r.trees = append(r.trees, tree)
	}
	r.steps = append(r.steps, a.steps...)
}

// shareClasses puts a ClusterClass that has a cause under each of its Clusters, and not only under the first.
func (a *analysis) shareClasses() {
	for _, o := range a.visited {
		class := a.find(o, o.Class)
		if class == nil || o.Deleting || !a.hasCauseBelow(class) {
			continue
		}
		if node := a.nodes[o]; !slices.Contains(node.WaitsFor, a.nodes[class]) {
			node.WaitsFor = append(node.WaitsFor, a.nodes[class])
		}
	}
}

// Everything returns the UIDs of the Clusters, of what is being deleted, and of what has lost its Cluster.
func Everything(snapshot *timeline.Snapshot) []string {
	g := newGraph(snapshot)
	uids := Terminating(snapshot)
	for i := range snapshot.Objects {
		o := &snapshot.Objects[i]
		isStray := (makesWorkers(o) || o.Is("Machine")) && g.hasLostCluster(o)
		if !o.Leaving() && (o.Is("Cluster") || isStray) {
			uids = append(uids, o.UID)
		}
	}
	return uids
}

// prune drops what is at rest from under a node, and reports whether anything is left to tell of it.
func prune(node *diagnosis.Node) bool {
	node.WaitsFor = slices.DeleteFunc(node.WaitsFor, func(child *diagnosis.Node) bool { return !prune(child) })
	return len(node.WaitsFor) > 0 || len(node.Causes) > 0 || node.Waits != "" || node.DeletingSeconds != nil
}

func (a *analysis) stateOf(root *object, isAtRest bool) diagnosis.State {
	switch {
	case a.leadsToCause(root, map[*object]bool{}):
		return diagnosis.Stuck
	case !isAtRest:
		return diagnosis.InProgress
	case !a.seesAllOf(root):
		return diagnosis.Unknown
	}
	return diagnosis.Healthy
}

// leadsToCause also follows what an object waits for in another tree.
func (a *analysis) leadsToCause(o *object, seen map[*object]bool) bool {
	if seen[o] || !a.inTree(o) {
		return false
	}
	seen[o] = true
	if a.hasCauseBelow(o) {
		return true
	}
	others := append(a.waitsFor(o), a.holdupOf(o).by...)
	return o.Deleting && slices.ContainsFunc(others, func(other *object) bool { return a.leadsToCause(other, seen) })
}

// seesAllOf holds if no part that the contract gives an object is out of sight.
func (g *graph) seesAllOf(o *object) bool {
	for _, kind := range []string{"Cluster", "MachineDeployment", "MachineSet", "MachinePool", "Machine"} {
		if g.Unlisted[kind+"."+kube.CoreGroup] != "" {
			return false
		}
	}
	refs := []timeline.Ref{o.Infrastructure, o.ControlPlane}
	if o.Is("Cluster") {
		for _, machine := range g.machines(o) {
			refs = append(refs, machine.Infrastructure)
		}
		for _, pool := range g.pools(o) {
			refs = append(refs, pool.InfraTemplate)
		}
	}
	isUnseen := func(ref timeline.Ref) bool { return ref.Name != "" && g.find(o, ref) == nil }
	return !slices.ContainsFunc(refs, isUnseen)
}
