package diagnose

import (
	"cmp"
	"fmt"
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
func Blockers(s *timeline.State, uids []string) []Blocker {
	w := newWorld(s.Scene(0))
	stuck := w.present(uids)
	var blockers []Blocker
	visited := map[*object]bool{}
	for queue := slices.Clone(stuck); len(queue) > 0; queue = queue[1:] {
		o := queue[0]
		if visited[o] {
			continue
		}
		visited[o] = true
		direct, loose := w.waitsFor(o)
		queue = slices.Concat(queue, direct, loose)
		if reason, detail := w.obstacle(o, len(direct)+len(loose) > 0); reason != "" {
			blockers = append(blockers, Blocker{Object: &o.Object, Reason: reason, Detail: detail + evidence(o)})
		}
	}
	if len(blockers) == 0 {
		for _, o := range stuck {
			blockers = append(blockers, Blocker{Object: &o.Object, Reason: "Cycle", Detail: "it waits for objects that wait for each other" + evidence(o)})
		}
	}
	return blockers
}

func (w *world) present(uids []string) (objects []*object) {
	for _, uid := range uids {
		if o := w.byUID[uid]; o != nil && !o.Gone {
			objects = append(objects, o)
		}
	}
	return objects
}

// obstacle takes an object that its controller cannot work on for a cause, whatever else it waits for.
func (w *world) obstacle(o *object, waits bool) (reason, detail string) {
	unknown, owner := w.unknownKinds(o), w.goneOwner(o)
	switch {
	case len(w.paused(o)) > 0:
		return "Paused", "it is paused"
	case len(unknown) > 0:
		return "UnknownKind", noCRD(cmp.Or(unknown["infrastructureRef"], unknown["controlPlaneRef"]))
	case waits:
		return "", ""
	case owner >= 0:
		return "OwnerGone", isGone("owner", o.Owners[owner])
	case w.clusterGone(o):
		return "ClusterGone", "its Cluster is gone"
	case w.lostInfraCluster(o):
		return "InfraClusterGone", isGone("infrastructure cluster", w.clusterOf(o).Infrastructure)
	case !o.Deleting:
		return "NotDeleting", "its deletion never began"
	case len(o.Hooks) > 0:
		return "Hook", "it has the deletion hook " + strings.Join(o.Hooks, ", ")
	}
	return "FinalizerHeld", "it waits for no other object and is not paused"
}

func noCRD(ref timeline.Ref) string {
	return "it refers to the kind " + qualified(ref) + ", which has no CRD"
}

func isGone(what string, ref timeline.Ref) string {
	return fmt.Sprintf("its %s, %s %s, is gone", what, ref.Kind, ref.Name)
}

func evidence(o *object) string {
	var text string
	if len(o.Finalizers) > 0 {
		text = "; finalizer " + strings.Join(o.Finalizers, ", ")
	}
	if c := complaint(o); c.Type != "" {
		return text + "; " + c.String()
	}
	return text
}

// complaint returns the condition that says most about what is wrong with an object, if any does.
func complaint(o *object) timeline.Condition {
	for _, conditionType := range []string{"Deleting", "Ready", "Available"} {
		if c := o.Condition(conditionType); c.Type != "" && c.Abnormal() {
			return c
		}
	}
	return timeline.Condition{}
}
