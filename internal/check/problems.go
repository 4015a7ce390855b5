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

func (j *Judgement) addProblem(format string, args ...any) {
	j.problems = append(j.problems, timeline.Problem{Message: fmt.Sprintf(format, args...)})
}

// findProblems lists the reasons why the record supports neither a pass nor a known issue.
func (j *Judgement) findProblems(t *timeline.Timeline) {
	var ended, sawReady, listedOwn bool
	s := t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		switch {
		case e.Problem != nil:
			j.problems = append(j.problems, *e.Problem)
		case e.Unseen != "":
			j.Notes = append(j.Notes, "not checked: "+e.Unseen)
		case e.Inventory != nil && e.Inventory.Error != "":
			j.addProblem("the inventory failed: %s", e.Inventory.Error)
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
	if names := unproved(s); len(names) > 0 {
		message := "the fault " + strings.Join(names, ", ") + " never took effect"
		j.problems = append(j.problems, timeline.Problem{Message: message, Unreached: len(j.problems) > 0})
	}
	if t.HasInventory && (len(s.ListedKinds) == 0 || sawReady && !listedOwn) {
		j.addProblem("the inventory never listed the live cluster's resources")
	}
	for _, of := range slices.Sorted(maps.Keys(s.Blind)) {
		j.addProblem("the watch on %s stayed broken: %s", of, s.Blind[of])
	}
	j.unlistedCounts(t)
}

var clusterReady = chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}

func unproved(s *timeline.State) (names []string) {
	for _, in := range s.Injections {
		blocked := in.Refused > 0 && s.Policy.Endpoint == policy.Block
		if in.Proved == 0 && !blocked {
			names = append(names, in.Subject)
		}
	}
	return names
}

// unreached holds if all that is wrong with a run is that a fault lay in wait for something that a whole, healthy life never did.
func (j *Judgement) unreached(t *timeline.Timeline) bool {
	otherProblem := slices.ContainsFunc(j.problems, func(p timeline.Problem) bool { return !p.Unreached })
	if len(j.problems) == 0 || otherProblem || len(j.Violations) > 0 {
		return false
	}
	wasReady := false
	t.Replay(t.Duration(), func(_ timeline.Event, s *timeline.State) { wasReady = wasReady || s.Holds(clusterReady) })
	return wasReady
}

// findGaps lists what a pass needs and the record lacks. After a hang much is rightly missing, so other verdicts stand.
func (j *Judgement) findGaps(t *timeline.Timeline) {
	done := map[int]bool{}
	searched := t.Revision == 0
	s := t.Replay(t.Duration(), func(e timeline.Event, _ *timeline.State) {
		if e.Step != nil && e.Step.Done {
			done[e.Step.Number] = true
		}
		searched = searched || e.Window != nil && e.Window.Invariant == chaos.NoLeak && e.Window.Of == ""
	})
	var undone []string
	for i, step := range t.Steps {
		if !done[i+1] {
			undone = append(undone, fmt.Sprintf("%d (%s)", i+1, step))
		}
	}
	hung := slices.ContainsFunc(j.Measurements, func(m Measurement) bool { return m.Invariant == chaos.Terminates && !m.Met })
	searchedAfter := slices.ContainsFunc(j.Measurements, func(m Measurement) bool { return m.Invariant == chaos.NoLeak })
	switch {
	case hung && !searchedAfter:
		j.gaps = append(j.gaps, "the teardown hung, so nothing after it was judged")
	case !hung && !teardownJudged(s):
		j.gaps = append(j.gaps, "no teardown was judged")
	case !searched:
		j.gaps = append(j.gaps, "no search for leftovers was made")
	}
	if len(undone) > 0 {
		message := "steps that were not completed: " + strings.Join(undone, ", ")
		j.gaps, j.Notes = append(j.gaps, message), append(j.Notes, message)
	}
}

// teardownJudged holds if a window waited for each Cluster to go, or for the namespace that was deleted around it.
func teardownJudged(s *timeline.State) bool {
	clusters := s.InRole(chaos.Cluster)
	for _, cluster := range clusters {
		withNamespace := slices.ContainsFunc(s.InRole(chaos.Namespace), func(namespace *timeline.Tracked) bool {
			return namespace.Judged && namespace.Struck < cluster.LeavingSince
		})
		if !cluster.Gone || !cluster.Judged && !withNamespace {
			return false
		}
	}
	return len(clusters) > 0
}
