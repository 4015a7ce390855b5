package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// findGaps lists what a pass needs and the record lacks. After a hang much is rightly missing, so other
// verdicts stand.
func (j *Judgement) findGaps(t *timeline.Timeline) {
	hung := slices.ContainsFunc(j.Measurements, func(m Measurement) bool {
		return m.Invariant == chaos.Terminates && !m.Met
	})
	scanned := scannedForLeaks(t)
	switch {
	case hung && !scanned:
		j.gaps = append(j.gaps, "the teardown hung, so nothing after it was judged")
	case !hung && !teardownJudged(finalState(t)):
		j.gaps = append(j.gaps, "no teardown was judged")
	case !scanned && t.Revision != 0:
		j.gaps = append(j.gaps, "no search for leftovers was made")
	}
	if steps := incompleteSteps(t); len(steps) > 0 {
		message := "steps that were not completed: " + strings.Join(steps, ", ")
		j.gaps = append(j.gaps, message)
		j.Notes = append(j.Notes, message)
	}
}

func incompleteSteps(t *timeline.Timeline) []string {
	done := map[int]bool{}
	for _, e := range t.Events {
		if e.Step != nil && e.Step.Done {
			done[e.Step.Number] = true
		}
	}
	var steps []string
	for i, step := range t.Steps {
		if !done[i+1] {
			steps = append(steps, fmt.Sprintf("%d (%s)", i+1, step))
		}
	}
	return steps
}

// teardownJudged holds if a window waited for each Cluster to go, or for the namespace that was deleted around it.
func teardownJudged(s *timeline.State) bool {
	clusters := s.InRole(chaos.Cluster)
	for _, cluster := range clusters {
		withNamespace := slices.ContainsFunc(s.InRole(chaos.Namespace), func(namespace *timeline.Tracked) bool {
			return namespace.Judged && namespace.Struck < cluster.LeavingSince
		})
		judged := cluster.Judged || withNamespace
		if !cluster.Gone || !judged {
			return false
		}
	}
	return len(clusters) > 0
}
