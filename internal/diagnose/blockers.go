package diagnose

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Blocker is an object that will not go although it waits for no other.
type Blocker struct {
	Object *timeline.Object
	// Reason is a fixed word that known issues match on. It rests on watched objects alone, so that
	// a verdict never depends on the right to read logs. A diagnosis tells more.
	Reason string
	Detail string
}

// Blockers follows what the objects with some UIDs wait for down to those that hold them up.
func Blockers(state *timeline.State, uids []string) []Blocker {
	g := newGraph(state.Snapshot(0))
	stuck := g.present(uids)
	var blockers []Blocker
	visited := map[*object]bool{}
	queue := slices.Clone(stuck)
	for len(queue) > 0 {
		o := queue[0]
		queue = queue[1:]
		if visited[o] {
			continue
		}
		visited[o] = true
		queue = append(queue, g.waitsFor(o)...)
		if reason, detail := g.whyBlocked(o); reason != "" {
			blockers = append(blockers, newBlocker(o, reason, detail))
		}
	}
	if len(blockers) > 0 {
		return blockers
	}
	for _, o := range stuck {
		blockers = append(blockers, newBlocker(o, cycle().reason, "it waits for objects that wait for each other"))
	}
	return blockers
}

// whyBlocked gives an object's one reason, or none if it only waits. One that its controller cannot work on is
// a blocker whatever else it waits for. Known issues rest on this order, so the table of causes does not set it.
func (g *graph) whyBlocked(o *object) (reason, detail string) {
	unknown := g.unknownKinds(o)
	owner := g.goneOwner(o)
	switch {
	case len(g.pausedBy(o)) > 0:
		return paused().reason, "it is paused"
	case len(unknown) > 0:
		// Of two unknown kinds, the last is the infrastructure's.
		return unknownKind().reason, noCRDMessage(unknown[len(unknown)-1].Ref)
	case g.isWaiting(o):
		return "", ""
	case owner >= 0:
		return ownerGone().reason, goneMessage("owner", o.Owners[owner])
	case g.hasLostCluster(o):
		return clusterGone().reason, "its Cluster is gone"
	case g.hasLostInfraCluster(o):
		return infraClusterGone().reason, goneMessage("infrastructure cluster", g.clusterOf(o).Infrastructure)
	case !o.Deleting:
		return notDeleting().reason, "its deletion never began"
	case len(o.Hooks) > 0:
		return hook().reason, "it has the deletion hook " + strings.Join(o.Hooks, ", ")
	}
	return "FinalizerHeld", "it waits for no other object and is not paused"
}

func newBlocker(o *object, reason, detail string) Blocker {
	if len(o.Finalizers) > 0 {
		detail += "; finalizer " + strings.Join(o.Finalizers, ", ")
	}
	if condition := abnormalCondition(o); condition.Type != "" {
		detail += "; " + condition.String()
	}
	return Blocker{Object: &o.Object, Reason: reason, Detail: detail}
}
