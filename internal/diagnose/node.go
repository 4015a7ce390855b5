package diagnose

import (
	"cmp"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
)

// describe returns a node with all but an object's causes, and what it waits for.
func (g *graph) describe(o *object) *diagnosis.Node {
	node := &diagnosis.Node{Object: o.String(), Kind: o.Kind, Workload: g.workloadFacts(o)}
	w := g.waitOf(o)
	held := g.holdupOf(o)
	if o.Deleting {
		node.DeletingSeconds = new(g.elapsed(o.DeletedAt).Seconds())
		for _, finalizer := range o.Finalizers {
			node.Finalizers = append(node.Finalizers, g.describeFinalizer(o, finalizer))
		}
	}
	if w.exists() {
		node.Waits = w.what
	}
	if w.exists() && !w.since.IsZero() {
		node.Since = w.since
		node.WaitingSeconds = g.elapsed(w.since).Seconds()
	}
	// What an object that is held up says of itself only follows from that.
	if held.exists() {
		node.Waits = cmp.Or(node.Waits, "to go") + ", but " + held.why
		return node
	}
	if condition := cmp.Or(w.condition, abnormalCondition(o)); condition.Type != "" {
		node.Condition = condition.String()
	}
	node.Event = currentEvent(o)
	node.LoggedError = currentError(o)
	return node
}

func (g *graph) elapsed(since time.Time) time.Duration {
	return max(g.Taken.Sub(since), 0).Round(time.Second)
}
