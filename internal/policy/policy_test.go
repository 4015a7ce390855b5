package policy_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/policy"
)

func TestAKnownIssueAppliesOnlyToItsScenariosAndVersions(t *testing.T) {
	p := policy.Policy{KnownIssues: []policy.KnownIssue{{
		Component: "core",
		Versions:  ">=v1.14.0 <v1.15.0",
		Scenarios: []string{"order/*", "a/b"},
	}}}
	for _, test := range []struct {
		scenario, version string
		applies           bool
	}{
		{"order/namespace", "v1.14.2", true},
		{"a/b/variant", "v1.14.2", true},
		{"a/bc", "v1.14.2", false},
		{"orderly/x", "v1.14.2", false},
		{"a/b", "v1.15.0", false},
		{"a/b", "", false},
	} {
		narrowed := p.For(test.scenario, map[string]string{"core": test.version})
		if got := len(narrowed.KnownIssues) == 1; got != test.applies {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
