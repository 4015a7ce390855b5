package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// findProblems lists the reasons why the record supports neither a pass nor a known issue.
func (j *Judgement) findProblems(t *timeline.Timeline) {
	clusterReady := chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}
	var ended, sawReady, listedOwn bool
	s := t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		switch {
		case e.Problem != nil:
			j.problems = append(j.problems, *e.Problem)
		case e.Unseen != "":
			j.Notes = append(j.Notes, "not checked: "+e.Unseen)
		case e.Inventory != nil && e.Inventory.Error != "":
			j.addProblems("the inventory failed: " + e.Inventory.Error)
		case e.Inventory != nil:
			listedOwn = listedOwn || len(s.OwnResources()) > 0
		case e.Action != nil && e.Action.Verb == timeline.Saw:
			sawReady = sawReady || e.Action.Subject == clusterReady.String()
		}
		ended = e.End
	})
	if !ended {
		j.problems = append(j.problems, timeline.Problem{Message: "the record is cut short", Fatal: true})
	}
	if names := unprovedFaults(s); len(names) > 0 {
		j.problems = append(j.problems, timeline.Problem{
			Message: "the fault " + strings.Join(names, ", ") + " never took effect",
			// An earlier problem says why it did not, and so decides whether the run is unreached.
			Unreached: len(j.problems) > 0,
		})
	}
	if t.HasInventory {
		j.weighInventory(s, sawReady && !listedOwn)
	}
	for _, of := range slices.Sorted(maps.Keys(s.Blind)) {
		// A listing that a step needed has ended, in success or in a failure of its own.
		if of != timeline.InventoryWatch {
			j.addProblems(fmt.Sprintf("the watch on %s stayed broken: %s", of, s.Blind[of]))
		}
	}
	for _, inv := range invariants() {
		if inv.everyRun.problems != nil {
			j.addProblems(inv.everyRun.problems(t)...)
		}
	}
}

// weighInventory distrusts one that did not list what must have been there.
func (j *Judgement) weighInventory(s *timeline.State, missedLiveCluster bool) {
	listedNothing := len(s.ListedKinds) == 0
	switch {
	case missedLiveCluster, listedNothing && !cloudMayBeEmpty(s):
		j.addProblems("the inventory never listed the live cluster's resources")
	case listedNothing:
		j.Notes = append(j.Notes, "cloud not checked: the inventory listed nothing, so it may not work")
	}
}

// cloudMayBeEmpty holds for a scenario with no bystander, whose own cluster never had a machine.
func cloudMayBeEmpty(s *timeline.State) bool {
	running := slices.Concat(s.InRole(chaos.Machine), s.InRole(chaos.ControlPlane))
	hadMachine := slices.ContainsFunc(running, func(o *timeline.Tracked) bool { return o.EverProvisioned })
	isScenario := len(s.Steps) > 0
	return isScenario && s.Bystander == "" && !hadMachine
}

func unprovedFaults(s *timeline.State) []string {
	var names []string
	for _, in := range s.Injections {
		blocked := in.Refused > 0 && s.Policy.Endpoint == policy.Block
		if in.Proved == 0 && !blocked {
			names = append(names, in.Subject)
		}
	}
	return names
}

// unreached holds if all that is wrong with a run is that a deferred fault waited for something that a
// whole, healthy lifecycle never did.
func (j *Judgement) unreached(t *timeline.Timeline) bool {
	otherProblem := slices.ContainsFunc(j.problems, func(p timeline.Problem) bool { return !p.Unreached })
	if len(j.problems) == 0 || otherProblem || len(j.Violations) > 0 {
		return false
	}
	wasReady := false
	t.Replay(t.Duration(), func(_ timeline.Event, s *timeline.State) {
		wasReady = wasReady || clusterIs(s, chaos.Ready)
	})
	return wasReady
}
