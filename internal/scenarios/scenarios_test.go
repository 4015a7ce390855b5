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
		{create + "{}", "one of create, delete, patch, apply, run, scale, upgrade, move, inject, confirm, lift"},
		{create + "{delete: Cluster, hold: wait-hold}", "one of create"},
		{create + "{hold: wait-hold, foreground: true}", "foreground goes with delete"},
		{create + "{delete: Cluster, with: {target: Machine}}", "with goes with inject"},
		{create + "{delete: Cluster, until: Cluster gone}", "until goes with hold"},
		{create + "{delete: Cluster, within: wait-hold}", "within goes with run or expect or await"},
		{create + "{when: Clustr ready}", `the nearest is "Cluster"`},
		{create + "{when: Endpoint deleting}", "state of an endpoint"},
		{create + "{delete: Endpoint}", "Endpoint names no object"},
		{create + "{inject: pause, with: {tagret: Cluster}}", `the nearest is "target"`},
		{create + "{inject: pause, with: {target: Namespace}}", "cannot act on the Namespace"},
		{create + "{inject: refuse-write}", "write"},
		{create + "{confirm: pause}", "unknown injected fault"},
		{create + "{inject: pause}, {lift: pause}, {lift: pause}", "unknown injected fault"},
		{create + "{expect: order, within: wait-hold}", "invariant to expect"},
		{create + "{expect: recovers, of: Cluster}", "needs within"},
		{create + "{expect: terminates, within: wait-hold}", "nothing has been deleted"},
		{create + "{delete: Pod, in: workload}, {expect: terminates, within: wait-hold}", "nothing has been deleted"},
		{create + "{delete: Machines}", `the nearest is "Machine"`},
		{create + "{delete: secret/x}", "is no role or kind"},
		{create + "{delete: Secret/}", "is no role or kind"},
		{create + "{delete: Secret, selector: 'a b'}", "malformed selector"},
		{create + "{delete: Secret, selector: [a]}", "want a selector"},
		{create + "{delete: Secret, in: worklod}", `the nearest is "workload"`},
		{create + "{delete: Secret, namespace: A_b}", "not the name of a namespace"},
		{create + "{delete: 'Secret/${X'}", "variable"},
		{create + "{patch: Cluster}", "either merge or json"},
		{create + "{patch: Manifest, merge: {a: b}}", "many kinds"},
		{create + "{patch: Cluster, json: [{op: set, path: /a}]}", "unknown op"},
		{create + "{patch: Cluster, json: [{op: add, path: spec.a}]}", "must be one such as"},
		{create + "{patch: Cluster, merge: {a: {1: b}}}", "keys must be text"},
		{create + "{apply: 'kind: ConfigMap'}", "needs an apiVersion and a name"},
		{create + "{apply: '# nothing'}", "no object"},
		{create + "{run: [sh, -c, 'echo {cluster}']}", "an argument of its own"},
		{create + "{scale: MachineSet, to: 2}", "role to scale"},
		{create + "{scale: MachineDeployment}", "needs to"},
		{create + "{scale: MachineDeployment, to: 2.5}", "want a number from 0"},
		{create + "{scale: ControlPlane, to: 0}", "want a number from 1"},
		{create + "{upgrade: Cluster, to: 1.35}", `such as "v1.35.0"`},
		{create + "{upgrade: core, to: v1.35.0}", "upgrade-provider"},
		{create + "{move: Machine}", "thing to move"},
		{create + "{await: Machine}", "await needs that"},
		{create + "{await: Machine, that: 'size(object) == 1'}", "undeclared reference to 'object'"},
		{create + "{await: Machine, that: size(objects)}", "must be true or false"},
		{create + "{expect: eventually, of: Machine, within: wait-hold}", "they need it"},
		{create + "{expect: always, that: 'objects == []', within: wait-hold}", "needs of"},
		{create + "{expect: recovers, of: Cluster, that: 'objects == []', within: wait-hold}", "that goes with"},
		{
			create + "{expect: terminates, of: Pod, in: workload, within: wait-hold}",
			"takes no selector, in or namespace",
		},
		{create + "{inject: kill-controller, with: {name: cor}}", `the nearest is "core"`},
		{create + "{inject: deny, with: {kind: Machine}}", "verb is required"},
		{create + "{inject: stale-watch, with: {kind: WorkerMachine}}", "not a whole kind"},
		{create + "{inject: partition, with: {name: core, from: cloud}}", "does not call the cloud"},
		{create + "{delete: 'Secret/c-*'}", "no role or kind"},
		{
			create + "{delete: Secret/s}, {delete: Pod/p, in: workload}, {expect: terminates, within: wait-hold}",
			"does not follow Pod/p",
		},
		{create + "{inject: partition, with: {name: ipam-in-cluster, from: cloud}}", "does not call the cloud"},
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
