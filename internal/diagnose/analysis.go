package diagnose

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
)

// An analysis is a request's work on one snapshot.
type analysis struct {
	*graph
	kubectl   kubectl
	resources []chaos.Resource
	// stuckAfter, if set, is how long any wait may last.
	stuckAfter *time.Duration
	// mustGo holds the objects that are asked about as deletions, even if none has begun.
	mustGo map[*object]bool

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
	state := a.situationOf(o)
	explained := false
	var recorded []finding
	for _, c := range table {
		if c.detect == nil || !c.appliesTo(state) || (c.fallback && explained) {
			continue
		}
		findings := c.detect(a, o)
		explained = explained || len(findings) > 0
		if len(findings) > 0 && (c.isDue == nil || c.isDue(a, o)) {
			a.record(c, findings)
			recorded = append(recorded, findings...)
		}
	}

	// An object that refers to an unknown kind stays stuck even when what it waits for has gone.
	waitingMayHelp := state.waiting && len(a.unknownKinds(o)) == 0
	if o.Deleting && isHopeless(recorded) && !waitingMayHelp {
		a.steps = append(a.steps, a.stripFinalizers(o)...)
	}
}

// isHopeless holds if a controller may never finish, and has no other cause that should be dealt with first.
func isHopeless(findings []finding) bool {
	hopeless := false
	for _, f := range findings {
		if f.outlook == mendable {
			return false
		}
		hopeless = hopeless || f.outlook == mayNeverFinish
	}
	return hopeless
}

func (a *analysis) situationOf(o *object) situation {
	if !o.Deleting {
		return situation{mustGo: a.mustGo[o], waiting: !a.isNext(o)}
	}
	waiting := a.isWaiting(o) || a.holdupOf(o).exists()
	return situation{deleting: true, waiting: waiting, ownFinalizer: hasOwnFinalizer(o)}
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

// clustersWith returns the keys of the Clusters that have an object with a cause that passes a test.
func (a *analysis) clustersWith(test func(diagnosis.Cause) bool) map[objectKey]bool {
	clusters := map[objectKey]bool{}
	for _, o := range a.visited {
		if slices.ContainsFunc(a.nodes[o].Causes, test) {
			clusters[clusterKey(o)] = true
		}
	}
	return clusters
}
