package check

import (
	"slices"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict      string
	Reason       string
	Violations   []Violation
	Measurements []Measurement
	Outages      []Outage
	KnownIssue   *policy.KnownIssue
	// ProbableIssue would have made a failure known, had it been measured on the version that ran.
	ProbableIssue *policy.KnownIssue
	Diagnosis     *diagnosis.Diagnosis
	Notes         []string
	// Broken means that there is a violation which neither a known issue nor load explains, even in a run that
	// proves nothing.
	Broken bool
	// Unreached means that the run is inconclusive only because a deferred fault was never triggered.
	Unreached bool
	// Whole means that every step was completed, and the teardown judged.
	Whole bool

	// problems rule out pass and known. gaps rule out only pass.
	problems []timeline.Problem
	gaps     []string
}

// Judge gives the verdict on a run.
func Judge(t *timeline.Timeline) Judgement {
	var j Judgement
	j.findProblems(t)
	j.judgeWindows(t)
	j.judgeWholeRun(t)
	j.findGaps(t)
	j.addInvariantsNotes(t)
	j.Outages = outages(t)

	issues := j.waive(t.Policy)
	j.diagnose(t)
	if t.Note != "" {
		j.Notes = append(j.Notes, t.Note)
	}
	if !t.HasInventory {
		j.Notes = append(j.Notes, "cloud not checked")
	}
	done := stepsDone(t)
	j.decide(issues, done)
	j.nameProbableIssue(t.Policy, issues, done)
	j.Unreached = j.Verdict == Inconclusive && j.unreached(t)
	j.Whole = len(j.gaps) == 0
	return j
}

func (j *Judgement) judgeWholeRun(t *timeline.Timeline) {
	for _, inv := range invariants() {
		if inv.everyRun.violations != nil {
			j.Violations = append(j.Violations, inv.everyRun.violations(t)...)
		}
	}
	for _, inv := range invariants() {
		if inv.everyRun.unlessReported != nil {
			found := inv.everyRun.unlessReported(t)
			found.violations = slices.DeleteFunc(found.violations, j.hasReported)
			j.add(found)
		}
	}
}

func (j *Judgement) hasReported(v Violation) bool {
	return slices.ContainsFunc(j.Violations, func(earlier Violation) bool {
		return earlier.Invariant == v.Invariant && earlier.Object == v.Object
	})
}

func (j *Judgement) addInvariantsNotes(t *timeline.Timeline) {
	for _, inv := range invariants() {
		if inv.everyRun.notes != nil {
			j.Notes = append(j.Notes, inv.everyRun.notes(t)...)
		}
	}
}

func (j *Judgement) add(found findings) {
	j.Violations = append(j.Violations, found.violations...)
	j.Notes = append(j.Notes, found.notes...)
	j.addProblems(found.problems...)
}

func (j *Judgement) addProblems(messages ...string) {
	for _, message := range messages {
		j.problems = append(j.problems, timeline.Problem{Message: message})
	}
}
