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
	// Starved means that a bound was missed while the machine was too busy to blame anything else.
	Starved bool
	// Listed means that a known issue explains the violations so far, even in a run that proves nothing.
	Listed bool
}

// A Violation is one broken invariant.
type Violation struct {
	Invariant chaos.Invariant
	Object    string
	Kind      string
	Reason    string
	Message   string
	// span is the stretch of time that the violation rests on, if starvation could explain it.
	span *timeline.Window
	// said is the last logged error and warning about the object.
	said string
}

func (v Violation) matches(p policy.Pattern) bool {
	return v.Invariant == p.Invariant && (v.Kind == p.Kind || p.Kind == "*") && v.Reason == p.Reason && strings.Contains(v.Message+"\n"+v.said, p.Mentions)
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s: %s", v.Invariant, v.Object, v.Message)
}

// Judge gives the verdict on a run.
func Judge(t *timeline.Timeline) Judgement {
	var j Judgement
	j.judgeWindows(t)
	j.Violations = slices.Concat(j.Violations, order(t), sameEndpoint(t), atMostOne(t), bystanderHarmed(t), userDataLost(t), notRefused(t))
	j.Outages = outages(t)
	j.noteStranded(t)
	j.waive(t.Policy.Waivers)
	j.diagnose(t)
	if t.Note != "" {
		j.Notes = append(j.Notes, t.Note)
	}
	if !t.HasInventory {
		j.Notes = append(j.Notes, "cloud not checked")
	}

	problems := problemsOf(t)
	if j.hangWaived() {
		problems = append(problems, timeline.Problem{Message: "the teardown hung, so nothing after it was judged"})
	}
	// A waived violation cannot be seen to occur, so its issue says nothing either way.
	issues := slices.DeleteFunc(slices.Clone(t.Policy.KnownIssues), func(k policy.KnownIssue) bool {
		return slices.ContainsFunc(t.Policy.Waivers, func(w policy.Waiver) bool { return w.Invariant == k.Violation.Invariant })
	})
	j.decide(append(problems, j.weighStarvation(t, issues)...), issues)
	return j
}

// hangWaived holds if a teardown hung, which ends a scenario early, and a waiver hides that.
func (j *Judgement) hangWaived() bool {
	return slices.ContainsFunc(j.Measurements, func(m Measurement) bool { return m.Invariant == chaos.Terminates && !m.Met }) &&
		!slices.ContainsFunc(j.Measurements, func(m Measurement) bool { return m.Invariant == chaos.NoLeak }) &&
		!slices.ContainsFunc(j.Violations, func(v Violation) bool { return v.Invariant == chaos.Terminates })
}

func (j *Judgement) decide(problems []timeline.Problem, issues []policy.KnownIssue) {
	explained := slices.IndexFunc(issues, func(issue policy.KnownIssue) bool { return explains(issue, j.Violations) })
	j.Listed = explained >= 0
	if i := slices.IndexFunc(problems, func(p timeline.Problem) bool { return p.Fatal }); i >= 0 {
		j.Verdict, j.Reason = Inconclusive, problems[i].Message
		return
	}
	forced := slices.IndexFunc(issues, func(issue policy.KnownIssue) bool { return !issue.Racy })
	switch {
	case len(j.Violations) > 0 && explained < 0:
		j.Verdict, j.Reason = Fail, j.Violations[0].String()
		for _, p := range problems {
			j.Notes = append(j.Notes, p.Message)
		}
	case len(problems) > 0:
		j.Verdict, j.Reason = Inconclusive, problems[0].Message
	case explained >= 0:
		j.Verdict, j.KnownIssue = Known, &issues[explained]
		j.Reason = j.KnownIssue.ID
	case forced >= 0:
		j.Verdict = Fail
		j.Reason = fmt.Sprintf("known issue %s did not occur although its conditions were met: remove this entry", issues[forced].ID)
	default:
		j.Verdict = Pass
	}
}

// explains holds if the issue's violation occurred and every other one follows from it.
// The same violation in a later window, after a workaround, does not follow.
func explains(issue policy.KnownIssue, violations []Violation) bool {
	root := slices.IndexFunc(violations, func(v Violation) bool { return v.matches(issue.Violation) })
	if root < 0 {
		return false
	}
	return !slices.ContainsFunc(violations, func(v Violation) bool {
		if v.matches(issue.Violation) {
			return v.span != violations[root].span
		}
		return !slices.ContainsFunc(issue.Consequences, v.matches)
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

func (j *Judgement) waive(waivers []policy.Waiver) {
	for _, w := range waivers {
		j.Notes = append(j.Notes, fmt.Sprintf("%s is waived: %s", w.Invariant, w.Reason))
		j.Violations = slices.DeleteFunc(j.Violations, func(v Violation) bool {
			if v.Invariant == w.Invariant {
				j.Notes = append(j.Notes, "waived: "+v.String())
			}
			return v.Invariant == w.Invariant
		})
	}
}

// problemsOf lists the reasons why the record cannot support a pass.
func problemsOf(t *timeline.Timeline) []timeline.Problem {
	var problems []timeline.Problem
	add := func(format string, args ...any) {
		problems = append(problems, timeline.Problem{Message: fmt.Sprintf(format, args...)})
	}
	var unproved []string
	var ended, teardownJudged, wasReady, listedOwn, listedAny bool
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		switch {
		case e.Problem != nil:
			problems = append(problems, *e.Problem)
		case e.Inventory != nil && e.Inventory.Error != "":
			add("the inventory failed: %s", e.Inventory.Error)
		case e.Inventory != nil:
			listedAny = listedAny || len(s.Resources) > 0
			listedOwn = listedOwn || len(s.OwnResources()) > 0
		case e.Window != nil:
			teardownJudged = teardownJudged || e.Window.Invariant == chaos.Terminates
		case e.Action != nil && e.Action.Verb == timeline.Injected:
			unproved = append(unproved, e.Action.Subject)
		case e.Action != nil && (e.Action.Verb == timeline.Proved || e.Action.Verb == timeline.Refused && t.Policy.Endpoint == policy.Block):
			if i := slices.Index(unproved, e.Action.Subject); i >= 0 {
				unproved = slices.Delete(unproved, i, i+1)
			}
		case e.Action != nil && e.Action.Verb == timeline.Saw:
			wasReady = wasReady || e.Action.Subject == chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}.String()
		}
		ended = e.End
	})
	if !ended {
		problems = append(problems, timeline.Problem{Message: "the record is cut short", Fatal: true})
	}
	if len(unproved) > 0 {
		add("the fault %s never took effect", strings.Join(unproved, ", "))
	}
	if t.HasInventory && (!listedAny || wasReady && !listedOwn) {
		add("the inventory never listed the live cluster's resources")
	}
	if !teardownJudged {
		add("no teardown was judged")
	}
	return problems
}
