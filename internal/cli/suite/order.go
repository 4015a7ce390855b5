package suite

import (
	"slices"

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
	slices.SortStableFunc(cases, func(a, b framework.Case) int { return guessSeconds(b) - guessSeconds(a) })
	return cases
}

func guessSeconds(c framework.Case) int { return len(c.Scenario.Steps) }
