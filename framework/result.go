package framework

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Verdict is the outcome of a scenario.
type Verdict string

// The verdicts.
const (
	// Pass: every fault took effect and every invariant held.
	Pass Verdict = "pass"
	// Fail: an invariant broke, or a known issue that was forced did not occur.
	Fail Verdict = "fail"
	// Known: what broke is a listed upstream bug.
	Known Verdict = "known"
	// Inconclusive: the run proves nothing either way.
	Inconclusive Verdict = "inconclusive"
	// Skipped: the scenario does not apply.
	Skipped Verdict = "skipped"
)

// A Result is one entry of report.json.
type Result struct {
	Scenario string  `json:"scenario"`
	Provider string  `json:"provider"`
	Verdict  Verdict `json:"verdict"`
	// Reason is set for every verdict but Pass.
	Reason       string        `json:"reason,omitempty"`
	Seconds      float64       `json:"seconds"`
	Violations   []Violation   `json:"violations"`
	Measurements []Measurement `json:"measurements,omitempty"`
	Faults       []Injection   `json:"faults,omitempty"`
	Outages      []Outage      `json:"outages,omitempty"`
	KnownIssue   *KnownIssue   `json:"knownIssue,omitempty"`
	// Diagnosis is set if there are violations.
	Diagnosis *diagnosis.Diagnosis `json:"diagnosis,omitempty"`
	// Repeat is the command that runs the scenario again.
	Repeat string `json:"repeat,omitempty"`
	// Notes tell what was not checked, waived, allowed, given more time or forced.
	Notes []string `json:"notes,omitempty"`
	// Folder holds the run's timeline. It is relative to the artifacts folder.
	Folder string `json:"folder,omitempty"`
}

// A Violation is one broken invariant. Known issues match on its Invariant, Kind and Reason.
type Violation struct {
	Invariant chaos.Invariant `json:"invariant"`
	Object    string          `json:"object"`
	Kind      string          `json:"kind"`
	Reason    string          `json:"reason"`
	Message   string          `json:"message"`
}

// A Measurement sets the time that something took beside its bound.
type Measurement struct {
	Invariant    chaos.Invariant `json:"invariant"`
	Of           chaos.Role      `json:"of,omitempty"`
	Seconds      float64         `json:"seconds"`
	BoundSeconds float64         `json:"boundSeconds"`
	Met          bool            `json:"met"`
}

// An Injection is a fault, and when in the run it was injected.
type Injection struct {
	Fault     string  `json:"fault"`
	AtSeconds float64 `json:"atSeconds"`
}

// An Outage is a stretch in which a cluster's endpoint did not answer.
type Outage struct {
	Address        string  `json:"address"`
	AtSeconds      float64 `json:"atSeconds"`
	Seconds        float64 `json:"seconds"`
	Recovered      bool    `json:"recovered"`
	AddressChanged bool    `json:"addressChanged"`
}

// A KnownIssue is the upstream bug behind a Known verdict.
type KnownIssue struct {
	ID         string `json:"id"`
	Link       string `json:"link"`
	Workaround string `json:"workaround"`
}

func resultOf(t *timeline.Timeline, j check.Judgement) Result {
	r := Result{Scenario: t.Scenario, Provider: t.Provider, Verdict: Verdict(j.Verdict), Reason: j.Reason,
		Seconds: seconds(t.Duration()), Violations: violationsOf(j.Violations), Diagnosis: j.Diagnosis, Repeat: t.Repeat, Notes: j.Notes}
	for _, m := range j.Measurements {
		r.Measurements = append(r.Measurements, Measurement{Invariant: m.Invariant, Of: m.Of, Seconds: seconds(m.Took), BoundSeconds: seconds(m.Bound), Met: m.Met})
	}
	for _, o := range j.Outages {
		r.Outages = append(r.Outages, Outage{Address: o.Address, AtSeconds: seconds(o.From), Seconds: seconds(o.Length), Recovered: o.Recovered, AddressChanged: o.AddressChanged})
	}
	for _, e := range t.Events {
		if e.Action != nil && e.Action.Verb == timeline.Injected {
			r.Faults = append(r.Faults, Injection{Fault: e.Action.Subject, AtSeconds: seconds(e.At)})
		}
	}
	r.KnownIssue = knownIssueOf(j.KnownIssue)
	return r
}

func knownIssueOf(k *policy.KnownIssue) *KnownIssue {
	if k == nil {
		return nil
	}
	return &KnownIssue{ID: k.ID, Link: k.Link, Workaround: k.Workaround}
}

// withLate fails a result for the leaks that showed only after its record had closed.
func (r Result) withLate(late []Violation) Result {
	if len(late) == 0 {
		return r
	}
	if r.Verdict != Fail {
		r.Verdict, r.KnownIssue = Fail, nil
		r.Reason = fmt.Sprintf("%s: %s: %s", late[0].Invariant, late[0].Object, late[0].Message)
	}
	r.Violations = slices.Concat(r.Violations, late)
	return r
}

func violationsOf(found []check.Violation) []Violation {
	violations := []Violation{} // An empty list in JSON, not null.
	for _, v := range found {
		violations = append(violations, Violation{Invariant: v.Invariant, Object: v.Object, Kind: v.Kind, Reason: v.Reason, Message: v.Message + causeOf(v)})
	}
	return violations
}

// causeOf shows the word that a known issue would name.
func causeOf(v check.Violation) string {
	if v.Cause == "" {
		return ""
	}
	return " (cause: " + v.Cause + ")"
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Millisecond).Milliseconds()) / 1000
}
