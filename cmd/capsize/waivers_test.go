package main

import (
	"strings"
	"testing"
)

func waiverFor(scenarios string) string {
	return "waivers:\n  - invariant: order\n    reason: because\n    scenarios: " + scenarios + "\n"
}

func issueFor(scenarios string) string {
	return "knownIssues:\n  - {id: bug-1, component: cluster-api, link: b, workaround: c, scenarios: " + scenarios +
		", violation: {invariant: order, kind: Cluster, reason: D}}\n"
}

// warnedBy returns what validate and run say of a profile. The run skips every scenario, and so starts nothing.
func warnedBy(t *testing.T, policy, scenarioFile string) map[string]string {
	t.Helper()
	file := profile + "backends: [kind]\n" + policy
	validated, err := capsize(t, file, "validate in.yaml "+scenarioFile)
	if err != nil {
		t.Fatal(err)
	}
	ran, err := capsize(t, file, "run --provider in.yaml teardown/paused "+scenarioFile)
	if !errorSays(err, "nothing ran") {
		t.Fatalf("got %v", err)
	}
	return map[string]string{"validate": validated, "run": ran}
}

func TestAnEntryThatMatchesNoScenarioIsPointedOut(t *testing.T) {
	own := saveFile(t, "own.yaml", scenario)
	const waiver = "waiver of order"
	tests := []struct{ policy, entry, want string }{
		{policy: waiverFor("[order/namspace]"), entry: waiver, want: `the nearest is "order/namespace"`},
		{
			policy: waiverFor("[order/namespace, volme/*]"),
			entry:  waiver,
			want:   `the nearest is "volume/*"`,
		},
		{policy: waiverFor("[order/fore*]"), entry: waiver, want: `the nearest is "order/foreground"`},
		{policy: waiverFor("[namespace]"), entry: waiver, want: `the nearest is "order/namespace"`},
		{policy: waiverFor("[Teardown/Paused]"), entry: waiver, want: `the nearest is "teardown/paused"`},
		{
			policy: waiverFor("[teardown/clean/plian]"),
			entry:  waiver,
			want:   `the nearest is "teardown/clean/plain"`,
		},
		{policy: waiverFor("[my/tset]"), entry: waiver, want: `the nearest is "my/test"`},
		{policy: waiverFor("[explor/*]"), entry: waiver, want: `the nearest is "explore/*"`},
		{policy: issueFor("[cloud/outgae]"), entry: "known issue bug-1", want: `the nearest is "cloud/outage"`},
		{policy: waiverFor("[]"), entry: waiver, want: "waives nothing"},
		{policy: waiverFor("\n      # - order/namespace"), entry: waiver, want: "waives nothing"},
	}
	for _, test := range tests {
		t.Run(test.want, func(t *testing.T) {
			for command, out := range warnedBy(t, test.policy, own) {
				pointedOut := strings.Contains(out, test.entry) && strings.Contains(out, test.want)
				if strings.Count(out, "warning") != 1 || !pointedOut {
					t.Errorf("%s: got %q", command, out)
				}
			}
		})
	}
}

func TestAnEntryThatCanMatchGetsNoWarning(t *testing.T) {
	own := saveFile(t, "own.yaml", scenario)
	const names = "['*', order, order/*, teardown/clean, teardown/clean/plain, " +
		"my/test, my/*, explore/some-plan, suite/leftovers]"
	policies := []string{waiverFor(names), issueFor(names), "waivers: [{invariant: order, reason: everywhere}]"}
	for _, policy := range policies {
		for command, out := range warnedBy(t, policy, own) {
			if strings.Contains(out, "warning") {
				t.Errorf("%s: got %q", command, out)
			}
		}
	}
}
