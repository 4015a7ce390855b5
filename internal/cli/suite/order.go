package suite

import (
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
)

// RunsAlone holds for a serial case that is not skipped.
func RunsAlone(c framework.Case) bool { return c.Serial && c.Skip == "" }

// ExtraClustersFor returns how many of the extra management clusters that were asked for would get work.
func ExtraClustersFor(cases []framework.Case, repeat, wanted int) int {
	runs := 0
	for _, c := range cases {
		if RunsAlone(c) {
			runs += min(repeat, wanted)
		}
	}
	return min(wanted, runs)
}

// LongestFirst orders cases so that a run does not end on a long one, with the machine otherwise idle.
func LongestFirst(cases []framework.Case) []framework.Case {
	cases = slices.Clone(cases)
	slices.SortStableFunc(cases, func(a, b framework.Case) int { return GuessSeconds(b) - GuessSeconds(a) })
	return cases
}

// GuessSeconds says roughly how long a case takes with simulated machines. It decides only the order.
func GuessSeconds(c framework.Case) int {
	const creation, upgrade, scaleOrMove, otherStep = 60, 90, 45, 10
	seconds := 0
	if slices.ContainsFunc(c.Scenario.Steps, waitsForCreation) {
		seconds += creation
	}
	for _, step := range c.Scenario.Steps {
		switch {
		case step.Upgrade != "":
			seconds += upgrade
		case step.Scale != "", step.Move != "":
			seconds += scaleOrMove
		default:
			seconds += otherStep
		}
	}
	return seconds
}

// waitsForCreation holds if a step waits for the control plane to answer, which takes most of a creation.
func waitsForCreation(step chaos.Step) bool {
	late := []chaos.Trigger{
		{Role: chaos.ControlPlane, State: chaos.Provisioned},
		{Role: chaos.WorkerMachine, State: chaos.Provisioned},
		{Role: chaos.Cluster, State: chaos.Ready},
	}
	return slices.Contains(late, step.When) || step.Expect == chaos.Recovers
}
