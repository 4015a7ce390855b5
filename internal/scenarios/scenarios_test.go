package scenarios_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

const header = "formatVersion: 1\nkind: Scenario\n"

func rules() *scenarios.Rules {
	return &scenarios.Rules{
		Catalog:   faults.NewCatalog(nil),
		Intervals: e2econfig.Intervals{"default/wait-hold": {"1s"}},
	}
}

func expectError(t *testing.T, err error, want ...string) {
	t.Helper()
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

const withVariants = header + `name: mine/held
cluster: {workerMachines: 2}
variants:
  - name: plain
  - name: small
    cluster: {workerMachines: 0}
    steps:
      - inject: missing-infra-object
steps:
  - create: Manifest
  - hold: wait-hold
`

func TestAVariantPutsItsStepsFirstAndReplacesTheCluster(t *testing.T) {
	got, err := scenarios.Parse("held.yaml", []byte(withVariants), rules())
	if err != nil {
		t.Fatal(err)
	}
	own := []chaos.Step{{Create: chaos.Manifest}, {Hold: "wait-hold"}}
	want := []chaos.Scenario{
		{Name: "mine/held/plain", Cluster: chaos.Shape{WorkerMachines: new(2)}, Steps: own},
		{
			Name:    "mine/held/small",
			Cluster: chaos.Shape{WorkerMachines: new(0)},
			Steps:   append([]chaos.Step{{Inject: "missing-infra-object"}}, own...),
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAMistakeIsReportedAtItsLineInTheFile(t *testing.T) {
	tests := []struct{ name, right, wrong, line, message string }{
		{"the scenario's name", "mine/held", "Mine/held", "3", "lower-case"},
		{"the scenario's cluster", "workerMachines: 2", "workerMachines: -1", "4", "at least 0"},
		{"a variant's name", "name: small", "name: Small", "7", "lower-case"},
		{"a variant's name twice", "name: small", "name: plain", "7", "a name of its own"},
		{"a variant's cluster", "workerMachines: 0", "controlPlaneMachines: 0", "8", "at least 1"},
		{"a variant's step", "missing-infra-object", "missing-infra", "10", "missing-infra-object"},
		{"the scenario's step", "hold: wait-hold", "hold: wait-hld", "13", `"wait-hold"`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			text := strings.Replace(withVariants, test.right, test.wrong, 1)
			_, err := scenarios.Parse("held.yaml", []byte(text), rules())
			expectError(t, err, "held.yaml:"+test.line, test.message)
		})
	}
}

func TestBadStepsAreRefused(t *testing.T) {
	const create = "{create: Manifest}, "
	tests := []struct{ steps, message string }{
		{"{inject: pause}", "no step creates the cluster"},
		{"{delete: Cluster}", "can come before the create step"},
		{"{when: Cluster ready, inject: pause}", "can come before the create step"},
		{create + "{create: Manifest}", "already created"},
		{create + "{}", "one of create, delete, inject, confirm, lift, hold and expect"},
		{create + "{delete: Cluster, hold: wait-hold}", "one of create"},
		{create + "{hold: wait-hold, foreground: true}", "foreground goes with delete"},
		{create + "{delete: Cluster, with: {target: Machine}}", "with goes with inject"},
		{create + "{delete: Cluster, until: Cluster gone}", "until goes with hold"},
		{create + "{delete: Cluster, within: wait-hold}", "within goes with expect"},
		{create + "{when: Clustr ready}", `the nearest is "Cluster"`},
		{create + "{when: Endpoint deleting}", "state of an endpoint"},
		{create + "{delete: Endpoint}", "unknown role"},
		{create + "{inject: pause, with: {tagret: Cluster}}", `the nearest is "target"`},
		{create + "{inject: pause, with: {target: Namespace}}", "unknown target"},
		{create + "{inject: refuse-write}", "write"},
		{create + "{confirm: pause}", "unknown injected fault"},
		{create + "{inject: pause}, {lift: pause}, {lift: pause}", "unknown injected fault"},
		{create + "{expect: order, within: wait-hold}", "invariant to expect"},
		{create + "{expect: recovers, of: Cluster}", "needs within"},
		{create + "{expect: terminates, within: wait-hold}", "nothing has been deleted"},
	}
	for _, test := range tests {
		t.Run(test.steps, func(t *testing.T) {
			text := header + "name: mine\nsteps: [" + test.steps + "]"
			_, err := scenarios.Parse("mine.yaml", []byte(text), rules())
			expectError(t, err, test.message)
		})
	}
}

func TestEveryBuiltinScenarioSurvivesBeingWrittenAndRead(t *testing.T) {
	builtin, err := scenarios.Builtin(nil)
	if err != nil || len(builtin) == 0 {
		t.Fatalf("got %d scenarios: %v", len(builtin), err)
	}
	for _, s := range builtin {
		text, err := scenarios.Format(s)
		if err != nil {
			t.Fatal(err)
		}
		read, err := scenarios.Parse("written.yaml", text, nil)
		if err != nil || !reflect.DeepEqual(read, []chaos.Scenario{s}) {
			t.Errorf("%s came back as %+v: %v", s.Name, read, err)
		}
	}
}

func TestSelectGivesEachScenarioOnce(t *testing.T) {
	group, err := scenarios.Select(nil, []string{"node/*"})
	if err != nil || len(group) < 2 {
		t.Fatalf("got %d scenarios: %v", len(group), err)
	}
	again, err := scenarios.Select(nil, []string{"node/*", group[0].Name})
	if err != nil || !reflect.DeepEqual(again, group) {
		t.Errorf("got %d scenarios, want %d: %v", len(again), len(group), err)
	}
}

func TestSelectRefusesWhatItCannotTellApartOrFind(t *testing.T) {
	twin := filepath.Join(t.TempDir(), "twin")
	text := header + "name: teardown/paused\nsteps: [{create: Manifest}]"
	if err := os.WriteFile(twin, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := scenarios.Select(nil, []string{"teardown/paused", twin})
	expectError(t, err, "both the built-in catalogue and "+twin)

	_, err = scenarios.Select(nil, []string{"teardown/pauzed"})
	expectError(t, err, `the nearest is "teardown/paused"`)

	_, err = scenarios.Select(nil, []string{"absent.yaml"})
	expectError(t, err, "no such file")
}
