package explore

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Summary says how much has been covered, and what was found.
func (s *State) Summary() string {
	var text strings.Builder
	s.writeCoverage(&text)
	s.writeOutcomes(&text)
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
	return text.String()
}

func (s *State) writeCoverage(text *strings.Builder) {
	singles := s.Lifecycle.Singles(0)
	judged := 0
	pointsTouched := sets.New[int]()
	pointsUnfinished := sets.New[int]()
	for _, single := range singles {
		point := single[0].Order
		if trial := s.trialOf(single); trial != nil && trial.judged() {
			judged++
			pointsTouched.Insert(point)
		} else {
			pointsUnfinished.Insert(point)
		}
	}
	points := len(s.Lifecycle.Points)
	fmt.Fprintf(text, "%d writes and cloud calls make %d points. ", s.Lifecycle.Observed, points)
	fmt.Fprintf(text, "Covered: %d of %d points, %d of them with every fault; %d of %d single faults.\n",
		pointsTouched.Len(), points, points-pointsUnfinished.Len(), judged, len(singles))
}

func (s *State) writeOutcomes(text *strings.Builder) {
	count := map[Outcome]int{}
	for _, trial := range s.Trials {
		count[trial.Outcome]++
	}
	fmt.Fprintf(text, "%d plans: %d held, %d met a known issue, ", len(s.Trials), count[Held], count[Known])
	fmt.Fprintf(text, "%d confirmed to fail, %d unconfirmed, %d never reached their point.\n",
		count[Confirmed], count[Unconfirmed]+count[Suspect], count[Unreached])
}
