package explore

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// Summary says how much has been covered, and what was found.
func (s *State) Summary() string {
	var text strings.Builder
	s.writeCoverage(&text)
	s.writeOutcomes(&text)
	if s.Pending > 0 {
		fmt.Fprintf(&text, "Unfinished: %d of the single faults that were asked for have yet to be tried.\n", s.Pending)
	}
	for _, trial := range s.Trials {
		switch trial.Outcome {
		case Unconfirmed:
			fmt.Fprintf(&text, "unconfirmed (it did not recur): %s: %s\n", trial.Violation, trial.Plan)
		case Suspect:
			fmt.Fprintf(&text, "unconfirmed (it has yet to be run again): %s: %s\n", trial.Violation, trial.Plan)
		}
	}
	for _, f := range s.Findings {
		fmt.Fprintf(&text, "found %s, with %d duplicates: %s\n  %s\n", f.Violation, len(f.Duplicates), f.Plan, f.File)
	}
	for _, failure := range s.SuiteFailures {
		outcome := "failed"
		if failure.Verdict == framework.Inconclusive {
			outcome = "was inconclusive"
		}
		fmt.Fprintf(&text, "%s %s: %s\n", failure.Scenario, outcome, failure.Reason)
	}
	return text.String()
}

func (s *State) forReport() report.Exploration {
	covered := s.coverage()
	return report.Exploration{Subject: s.subject(), Tried: covered.Tried, Of: covered.Of}
}

// sortSingles returns the single faults that have been tried, and the others.
func (s *State) sortSingles() (tried, untried []Fault) {
	trials := s.trialsByName()
	for _, single := range s.Lifecycle.Singles(0) {
		if trial, found := trials[single.String()]; found && trial.judged() {
			tried = append(tried, single[0])
		} else {
			untried = append(untried, single[0])
		}
	}
	return tried, untried
}

func (s *State) coverage() Coverage {
	tried, untried := s.sortSingles()
	return Coverage{Tried: len(tried), Of: len(tried) + len(untried)}
}

func (s *State) writeCoverage(text *strings.Builder) {
	tried, untried := s.sortSingles()
	points := len(s.Lifecycle.Points)
	fmt.Fprintf(text, "%d writes and cloud calls make %d points. ", s.Lifecycle.Observed, points)
	fmt.Fprintf(text, "Covered: %d of %d points, %d of them with every fault; %d of %d single faults.\n",
		countPoints(tried), points, points-countPoints(untried), len(tried), len(tried)+len(untried))
}

func countPoints(faults []Fault) int {
	points := sets.New[int]()
	for _, f := range faults {
		points.Insert(f.Order)
	}
	return points.Len()
}

func (s *State) writeOutcomes(text *strings.Builder) {
	count := map[Outcome]int{}
	plans, heldInPacks := 0, 0
	for _, trial := range s.Trials {
		if trial.isPack() && !trial.judged() {
			continue // Its faults have trials of their own.
		}
		plans++
		count[trial.Outcome]++
		if trial.Outcome == Held && trial.Packed {
			heldInPacks++
		}
	}
	fmt.Fprintf(text, "%d plans: %d held", plans, count[Held])
	if heldInPacks > 0 {
		fmt.Fprintf(text, " (%d of them in packs)", heldInPacks)
	}
	fmt.Fprintf(text, ", %d met a known issue, ", count[Known])
	fmt.Fprintf(text, "%d confirmed to fail, %d unconfirmed, %d never reached their point.\n",
		count[Confirmed], count[Unconfirmed]+count[Suspect], count[Unreached])
}
