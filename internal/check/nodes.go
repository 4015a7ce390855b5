package check

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// NodesDue returns the Machines that have gone from a cluster which lives on, and whose Nodes should have
// gone with them. Deleting a whole cluster deletes no Node.
func NodesDue(s *timeline.State) []*timeline.Tracked {
	all := s.InRole(chaos.Machine)
	var due []*timeline.Tracked
	for _, m := range all {
		cluster := s.ClusterOf(m)
		clusterLives := cluster != nil && !cluster.Leaving()
		if !m.Gone || m.Node == "" || !clusterLives {
			continue
		}
		takenOver := slices.ContainsFunc(all, func(other *timeline.Tracked) bool {
			return !other.Gone && other.Cluster == m.Cluster && other.Node == m.Node
		})
		if !takenOver {
			due = append(due, m)
		}
	}
	return due
}

// nodesLeft judges the Machines of a window by the latest listing of Nodes.
func nodesLeft(s *timeline.State, w timeline.Window) findings {
	report := leakReport{allowances: s.Policy.AllowedLeftovers}
	for _, m := range NodesDue(s) {
		if !slices.Contains(w.UIDs, m.UID) || !slices.Contains(s.Nodes[m.Cluster].Names, m.Node) {
			continue
		}
		object := kube.Describe("Node", "", m.Node)
		if report.noteIfAllowed(object, "Node", m.Node, "") {
			continue
		}
		message := fmt.Sprintf("it is still in the workload cluster, though %s has gone", m)
		report.add(object, "Node", "NodeLeft", message)
	}
	return report.findings
}

// noteUnseenNodes says which Nodes were never looked for, as when the endpoint was down.
func noteUnseenNodes(t *timeline.Timeline) []string {
	if t.Revision <= 0 {
		return nil
	}
	var due []*timeline.Object
	var sought []string
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		machineWent := e.Object != nil && e.Object.Gone && e.Object.Is("Machine") && !e.Object.ForMove
		switch {
		case e.Window != nil && e.Window.Invariant == chaos.NoLeak:
			sought = append(sought, e.Window.UIDs...)
		case machineWent && !tearingDown(s):
			due = append(due, e.Object)
		}
	})
	var notes []string
	for _, m := range due {
		if m.Namespace == t.Namespace && m.Node != "" && !slices.Contains(sought, m.UID) {
			notes = append(notes, "not checked: whether the Node "+m.Node+" went with its Machine")
		}
	}
	return notes
}
