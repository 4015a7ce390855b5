// Package check judges a timeline. It is pure: no cluster, clock or file.
package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The verdicts that a run can earn.
const (
	Pass         = "pass"
	Fail         = "fail"
	Known        = "known"
	Inconclusive = "inconclusive"
)

// A Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict      string
	Reason       string
	Violations   []Violation
	Measurements []Measurement
	Outages      []Outage
	KnownIssue   *policy.KnownIssue
	Diagnosis    *diagnosis.Diagnosis
	Notes        []string
	// Listed means that known issues explain the violations so far, even in a run that proves nothing.
	Listed bool
	// Unreached means that the run is inconclusive only because a fault never met what it lay in wait for.
	Unreached bool

	// problems rule out pass and known. gaps rule out only pass.
	problems []timeline.Problem
	gaps     []string
}

// A Violation is one broken invariant.
type Violation struct {
	Invariant chaos.Invariant
	Object    string
	Kind      string
	Reason    string
	// Cause is set where the record shows one that a known issue can name.
	Cause   string
	Message string
	// span is the window that was missed, if one was.
	span *timeline.Window
	// doubt says how the machine was starved, if that could explain the violation.
	doubt string
	// said is the last logged error and warning about the object.
	said string
	// component is set for a crash.
	component string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s: %s", v.Invariant, v.Object, v.Message)
}

// Judge gives the verdict on a run.
func Judge(t *timeline.Timeline) Judgement {
	var j Judgement
	j.findProblems(t)
	j.judgeWindows(t)
	j.Violations = slices.Concat(j.Violations, order(t), sameEndpoint(t), atMostOne(t), bystanderHarmed(t), userDataLost(t), notRefused(t))
	j.addUnlessReported(landedLate(t))
	j.addUnlessReported(actedWhilePaused(t))
	j.judgeCrashes(t)
	j.findGaps(t)
	j.Outages = outages(t)
	j.noteStranded(t)
	j.noteUnseenNodes(t)
	issues := j.waive(t.Policy)
	j.diagnose(t)
	if t.Note != "" {
		j.Notes = append(j.Notes, t.Note)
	}
	if !t.HasInventory {
		j.Notes = append(j.Notes, "cloud not checked")
	}
	j.decide(issues, stepsDone(t))
	j.Unreached = j.Verdict == Inconclusive && j.unreached(t)
	return j
}

// addUnlessReported leaves out what a window has already reported of the same object.
func (j *Judgement) addUnlessReported(violations []Violation) {
	reported := map[string]bool{}
	for _, v := range j.Violations {
		reported[string(v.Invariant)+" "+v.Object] = true
	}
	for _, v := range violations {
		if !reported[string(v.Invariant)+" "+v.Object] {
			j.Violations = append(j.Violations, v)
		}
	}
}

// decide takes the issues that apply to the scenario, and what its steps did.
func (j *Judgement) decide(issues []policy.KnownIssue, done []string) {
	occurred, unexplained := explainViolations(issues, j.Violations, done)
	j.Listed = len(occurred) > 0 && len(unexplained) == 0
	for _, v := range j.Violations {
		if v.doubt != "" {
			j.addProblem("the machine was starved while %s was judged: %s", v.Invariant, v.doubt)
		}
	}
	fatal := slices.IndexFunc(j.problems, func(p timeline.Problem) bool { return p.Fatal })
	certain := slices.IndexFunc(unexplained, func(v Violation) bool { return v.doubt == "" })
	forced := slices.IndexFunc(issues, func(issue policy.KnownIssue) bool { return !issue.Racy })
	switch {
	case fatal >= 0:
		j.Verdict, j.Reason = Inconclusive, j.problems[fatal].Message
	case certain >= 0:
		j.fail(unexplained[certain])
	case len(j.problems) > 0:
		j.Verdict, j.Reason = Inconclusive, j.problems[0].Message
	case len(occurred) > 0:
		j.know(occurred)
	case len(j.gaps) > 0:
		j.Verdict, j.Reason = Inconclusive, j.gaps[0]
	case forced >= 0:
		j.Verdict = Fail
		j.Reason = fmt.Sprintf("known issue %s did not occur although its conditions were met: remove this entry", issues[forced].ID)
	default:
		j.Verdict = Pass
	}
	j.Notes = unique(j.Notes)
}

// fail puts the violation that decided the verdict first, and drops those that are in doubt.
func (j *Judgement) fail(first Violation) {
	j.Verdict, j.Reason = Fail, first.String()
	others := slices.DeleteFunc(j.Violations, func(v Violation) bool { return v.doubt != "" || v == first })
	j.Violations = append([]Violation{first}, others...)
	for _, p := range j.problems {
		j.Notes = append(j.Notes, p.Message)
	}
}

// know names the issue that the scenario forces, if that is among them.
func (j *Judgement) know(occurred []policy.KnownIssue) {
	main := max(slices.IndexFunc(occurred, func(issue policy.KnownIssue) bool { return !issue.Racy }), 0)
	j.Verdict, j.KnownIssue, j.Reason = Known, &occurred[main], occurred[main].ID
	for i, issue := range occurred {
		if i != main {
			j.Notes = append(j.Notes, "it also met the known issue "+issue.ID)
		}
	}
}

func unique(notes []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(notes, func(note string) bool {
		repeated := seen[note]
		seen[note] = true
		return repeated
	})
}

// noteStranded lists the real resources that a cluster which never went still has.
func (j *Judgement) noteStranded(t *timeline.Timeline) {
	s := t.Replay(t.Duration(), nil)
	var names []string
	for _, r := range s.OwnResources() {
		names = append(names, describe(r))
	}
	if len(names) > 0 && s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Deleting}) && !s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Gone}) {
		j.Notes = append(j.Notes, "stranded in the inventory: "+strings.Join(names, ", "))
	}
}

// waive sets the waived violations aside, and returns the issues that can still be seen to occur.
func (j *Judgement) waive(p policy.Policy) []policy.KnownIssue {
	issues := slices.Clone(p.KnownIssues)
	for _, w := range p.Waivers {
		j.Notes = append(j.Notes, fmt.Sprintf("%s is waived: %s", w.Invariant, w.Reason))
		j.Violations = slices.DeleteFunc(j.Violations, func(v Violation) bool {
			if v.Invariant == w.Invariant {
				j.Notes = append(j.Notes, "waived: "+v.String())
			}
			return v.Invariant == w.Invariant
		})
		issues = slices.DeleteFunc(issues, func(k policy.KnownIssue) bool { return k.Violation.Invariant == w.Invariant })
	}
	return issues
}
