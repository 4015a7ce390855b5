package policy_test

import (
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
)

func validPolicy() policy.Policy {
	pattern := policy.Pattern{Invariant: chaos.Order, Kind: "*", Reason: "R", Cause: policy.LossUnnoticed}
	return policy.Policy{
		Endpoint:         policy.Report,
		Waivers:          []policy.Waiver{{Invariant: chaos.NoLeak, Reason: "disputed"}},
		AllowedLeftovers: []policy.Allowance{{Kind: "Secret", Name: "a-*", Reason: "audit"}},
		KnownIssues: []policy.KnownIssue{{
			ID:           "id",
			Component:    "core",
			Versions:     ">=v1.14.0 <v1.15.0",
			After:        []string{"delete *"},
			Violation:    pattern,
			Consequences: []policy.Pattern{pattern, pattern},
			Link:         "https://example.com",
			Workaround:   "none",
		}},
	}
}

func TestAValidPolicyIsAccepted(t *testing.T) {
	for _, p := range []policy.Policy{{}, validPolicy()} {
		if err := p.Validate(); err != nil {
			t.Error(err)
		}
	}
}

func TestAMistakeIsReportedAtItsField(t *testing.T) {
	for want, spoil := range map[string]func(*policy.Policy){
		"endpointPolicy: unknown":              func(p *policy.Policy) { p.Endpoint = "heal" },
		"waivers.0.invariant: unknown":         func(p *policy.Policy) { p.Waivers[0].Invariant = "leak" },
		"waivers.0.reason: reason is required": func(p *policy.Policy) { p.Waivers[0].Reason = " " },
		"allowedLeftovers.0.kind:":             func(p *policy.Policy) { p.AllowedLeftovers[0].Kind = "" },
		"allowedLeftovers.0.reason:":           func(p *policy.Policy) { p.AllowedLeftovers[0].Reason = "" },
		"allowedLeftovers.0.name:":             func(p *policy.Policy) { p.AllowedLeftovers[0].Name = "[" },
		"allowedLeftovers.0.key:":              func(p *policy.Policy) { p.AllowedLeftovers[0].Key = "[" },
	} {
		p := validPolicy()
		spoil(&p)
		expectMistake(t, p, want)
	}
}

func TestAMistakeInAKnownIssueIsReportedAtItsField(t *testing.T) {
	for field, spoil := range map[string]func(*policy.KnownIssue){
		"id":                    func(k *policy.KnownIssue) { k.ID = "" },
		"component":             func(k *policy.KnownIssue) { k.Component = "" },
		"versions":              func(k *policy.KnownIssue) { k.Versions = "recent" },
		"scenarios":             func(k *policy.KnownIssue) { k.After = nil },
		"after":                 func(k *policy.KnownIssue) { k.After = []string{"["} },
		"link":                  func(k *policy.KnownIssue) { k.Link = "" },
		"workaround":            func(k *policy.KnownIssue) { k.Workaround = "" },
		"violation.invariant":   func(k *policy.KnownIssue) { k.Violation.Invariant = "" },
		"violation.kind":        func(k *policy.KnownIssue) { k.Violation.Kind = "" },
		"violation.cause":       func(k *policy.KnownIssue) { k.Violation.Cause = "Gremlins" },
		"consequences.1.reason": func(k *policy.KnownIssue) { k.Consequences[1].Reason = "" },
	} {
		p := validPolicy()
		spoil(&p.KnownIssues[0])
		expectMistake(t, p, "knownIssues.0."+field+":")
	}
}

func expectMistake(t *testing.T, p policy.Policy, prefix string) {
	t.Helper()
	if err := p.Validate(); err == nil || !strings.HasPrefix(err.Error(), prefix) {
		t.Errorf("got %v, want %s", err, prefix)
	}
}
