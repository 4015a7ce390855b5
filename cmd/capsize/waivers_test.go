package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// saveFile writes a file in a folder of its own, and returns its path.
func saveFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func waiverFor(scenarios string) string {
	return "waivers:\n  - invariant: order\n    reason: because\n    scenarios: " + scenarios + "\n"
}

func issueFor(scenarios string) string {
	return "knownIssues:\n  - {id: bug-1, component: a, link: b, workaround: c, scenarios: " + scenarios +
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
	if err == nil || !strings.Contains(err.Error(), "nothing ran") {
		t.Fatalf("got %v", err)
	}
	return map[string]string{"validate": validated, "run": ran}
}

func TestAnEntryThatMatchesNoScenarioIsPointedOut(t *testing.T) {
	own := saveFile(t, "own.yaml", scenario)
	for _, test := range []struct{ policy, entry, want string }{
		{waiverFor("[order/namspace]"), "waiver of order", `the nearest is "order/namespace"`},
		{waiverFor("[order/namespace, volme/*]"), "waiver of order", `the nearest is "volume/*"`},
		{waiverFor("[order/fore*]"), "waiver of order", `the nearest is "order/foreground"`},
		{waiverFor("[namespace]"), "waiver of order", `the nearest is "order/namespace"`},
		{waiverFor("[Teardown/Paused]"), "waiver of order", `the nearest is "teardown/paused"`},
		{waiverFor("[teardown/clean/plian]"), "waiver of order", `the nearest is "teardown/clean/plain"`},
		{waiverFor("[my/tset]"), "waiver of order", `the nearest is "my/test"`},
		{waiverFor("[explor/*]"), "waiver of order", `the nearest is "explore/*"`},
		{issueFor("[cloud/outgae]"), "known issue bug-1", `the nearest is "cloud/outage"`},
		{waiverFor("[]"), "waiver of order", "waives nothing"},
		{waiverFor("\n      # - order/namespace"), "waiver of order", "waives nothing"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for command, out := range warnedBy(t, test.policy, own) {
				if strings.Count(out, "warning") != 1 || !strings.Contains(out, test.entry) || !strings.Contains(out, test.want) {
					t.Errorf("%s: got %q", command, out)
				}
			}
		})
	}
}

func TestAnEntryThatCanMatchGetsNoWarning(t *testing.T) {
	own := saveFile(t, "own.yaml", scenario)
	const names = "['*', order, order/*, teardown/clean, teardown/clean/plain, my/test, my/*, explore/some-plan, suite/leftovers]"
	for _, policy := range []string{waiverFor(names), issueFor(names), "waivers: [{invariant: order, reason: everywhere}]"} {
		for command, out := range warnedBy(t, policy, own) {
			if strings.Contains(out, "warning") {
				t.Errorf("%s: got %q", command, out)
			}
		}
	}
}
