// Package explain finds what keeps an object from going, by rules about the
// Cluster API contract and not about any scenario.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Blocker is an object that will not go although it waits for no other.
type Blocker struct {
	Object *timeline.Tracked
	// Reason is a fixed word that known issues match on.
	Reason string
	Detail string
}

// Blockers follows what the given objects wait for down to the root causes.
func Blockers(s *timeline.State, stuck []*timeline.Tracked) []Blocker {
	var blockers []Blocker
	visited := map[*timeline.Tracked]bool{}
	for queue := slices.Clone(stuck); len(queue) > 0; queue = queue[1:] {
		o := queue[0]
		if visited[o] {
			continue
		}
		visited[o] = true
		// An object that its controller cannot work on is a cause, whatever else it waits for.
		reason, detail := obstacle(s, o)
		awaited := waitsFor(s, o)
		queue = append(queue, awaited...)
		if reason == "" && len(awaited) == 0 {
			reason, detail = unexplained(o)
		}
		if reason != "" {
			blockers = append(blockers, Blocker{Object: o, Reason: reason, Detail: detail + evidence(o)})
		}
	}
	if len(blockers) == 0 {
		for _, o := range stuck {
			blockers = append(blockers, Blocker{Object: o, Reason: "Cycle", Detail: "it waits for objects that wait for each other" + evidence(o)})
		}
	}
	return blockers
}

func waitsFor(s *timeline.State, o *timeline.Tracked) []*timeline.Tracked {
	infraCluster := slices.Contains(s.InRole(chaos.InfraCluster), o)
	controlPlane := slices.Contains(s.InRole(chaos.ControlPlane), o)
	var awaited []*timeline.Tracked
	for _, other := range timeline.Present(s.Objects) {
		if other == o || !other.Deleting {
			continue
		}
		sameCluster := other.Namespace == o.Namespace && other.Cluster == o.Cluster
		if o.Kind == "Namespace" && other.Namespace == o.Name ||
			sameCluster && (o.Is("Cluster") || (infraCluster || controlPlane) && other.Is("Machine")) ||
			other == s.Resolve(o.Namespace, o.Infrastructure) ||
			slices.ContainsFunc(other.Owners, func(owner timeline.Ref) bool { return owner.UID == o.UID }) {
			awaited = append(awaited, other)
		}
	}
	return awaited
}

func obstacle(s *timeline.State, o *timeline.Tracked) (reason, detail string) {
	cluster := s.ClusterOf(o)
	if o.Paused || cluster != nil && cluster.Paused {
		return "Paused", "it is paused"
	}
	for _, ref := range []timeline.Ref{o.Infrastructure, o.ControlPlane} {
		if ref.Kind != "" && !slices.Contains(s.Kinds, ref.Kind+"."+ref.Group) {
			return "UnknownKind", fmt.Sprintf("it refers to the kind %s.%s, which has no CRD", ref.Kind, ref.Group)
		}
	}
	if len(waitsFor(s, o)) > 0 {
		return "", ""
	}
	for _, ref := range o.Owners {
		if owner := s.ByUID(ref.UID); owner != nil && owner.Gone {
			return "OwnerGone", fmt.Sprintf("its owner, %s %s, is gone", ref.Kind, ref.Name)
		}
	}
	if cluster == nil {
		return "", ""
	}
	if cluster.Gone {
		return "ClusterGone", "its Cluster is gone"
	}
	if infra := s.Resolve(o.Namespace, cluster.Infrastructure); infra != nil && infra.Gone && slices.Contains(s.InRole(chaos.InfraMachine), o) {
		return "InfraClusterGone", fmt.Sprintf("its infrastructure cluster, %s %s, is gone", infra.Kind, infra.Name)
	}
	return "", ""
}

func unexplained(o *timeline.Tracked) (reason, detail string) {
	switch {
	case !o.Deleting:
		return "NotDeleting", "its deletion never began"
	case len(o.Hooks) > 0:
		return "Hook", "it has the deletion hook " + strings.Join(o.Hooks, ", ")
	}
	return "FinalizerHeld", "it waits for no other object and is not paused"
}

func evidence(o *timeline.Tracked) string {
	var text string
	if len(o.Finalizers) > 0 {
		text = "; finalizer " + strings.Join(o.Finalizers, ", ")
	}
	for _, conditionType := range []string{"Deleting", "Ready"} {
		if c := o.Condition(conditionType); c.Type != "" && c.Abnormal() {
			return text + "; " + c.String()
		}
	}
	return text
}
