package framework

import (
	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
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
	Scenario string `json:"scenario"`
	Provider string `json:"provider"`
	// Backend is empty if the record does not say.
	Backend Backend `json:"backend,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Reason is set for every verdict but Pass.
	Reason       string        `json:"reason,omitempty"`
	Seconds      float64       `json:"seconds"`
	Violations   []Violation   `json:"violations"`
	Measurements []Measurement `json:"measurements,omitempty"`
	Faults       []Injection   `json:"faults,omitempty"`
	Outages      []Outage      `json:"outages,omitempty"`
	KnownIssue   *KnownIssue   `json:"knownIssue,omitempty"`
	// ProbableIssue is set for a Fail that matches a known issue which nobody has measured on the version that ran.
	ProbableIssue *KnownIssue `json:"probableIssue,omitempty"`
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
	// That is the expression of an `eventually` or an `always`, without the names that differ from run to run.
	That string `json:"that,omitempty"`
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
