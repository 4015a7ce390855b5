package check

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// NodesDue returns the Machines that have gone from a cluster which lives on, and whose Nodes should have gone with them.
// Deleting a whole cluster deletes no Node.
func NodesDue(s *timeline.State) (machines []*timeline.Tracked) {
	all := s.InRole(chaos.Machine)
	for _, m := range all {
		cluster := s.ClusterOf(m)
		if !m.Gone || m.Node == "" || cluster == nil || cluster.Leaving() {
			continue
		}
		takenOver := slices.ContainsFunc(all, func(other *timeline.Tracked) bool {
			return !other.Gone && other.Cluster == m.Cluster && other.Node == m.Node
		})
		if !takenOver {
			machines = append(machines, m)
		}
	}
	return machines
}

// nodesLeft judges the Machines of a window by the latest listing of Nodes.
func nodesLeft(s *timeline.State, w timeline.Window) (violations []Violation, notes []string) {
	for _, m := range NodesDue(s) {
		if !slices.Contains(w.UIDs, m.UID) || !slices.Contains(s.Nodes[m.Cluster].Names, m.Node) {
			continue
		}
		found, allowed := Leftovers([]timeline.Leftover{{Kind: "Node", Name: m.Node}}, nil, s.Policy.AllowedLeftovers)
		notes = append(notes, allowed...)
		for _, v := range found {
			v.Reason, v.Message = "NodeLeft", fmt.Sprintf("it is still in the workload cluster, though %s has gone", m)
			violations = append(violations, v)
		}
	}
	return violations, notes
}

// noteUnseenNodes says which Nodes were never looked for, as when the endpoint was down.
func (j *Judgement) noteUnseenNodes(t *timeline.Timeline) {
	var due, sought []string
	s := t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		switch {
		case e.Window != nil && e.Window.Invariant == chaos.NoLeak:
			sought = append(sought, e.Window.UIDs...)
		case e.Object != nil && e.Object.Gone && e.Object.Is("Machine") && !tearingDown(s):
			due = append(due, e.Object.UID)
		}
	})
	for _, uid := range due {
		if m := s.ByUID(uid); t.Revision > 0 && m.Namespace == t.Namespace && m.Node != "" && !slices.Contains(sought, uid) {
			j.Notes = append(j.Notes, "not checked: whether the Node "+m.Node+" went with its Machine")
		}
	}
}
