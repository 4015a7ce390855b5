package main

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
)

const (
	scenario = "formatVersion: 1\nkind: Scenario\nname: my/test\nsteps:\n  - create: Manifest\n"
	profile  = "formatVersion: 1\nkind: Profile\nname: mine\nbase: capd-inmemory\n"
)

// capsize runs the command in an empty folder that holds in.yaml.
func capsize(t *testing.T, file, args string) (string, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("in.yaml", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs(strings.Fields(args))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBadInputIsRefusedBeforeAnythingStarts(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for _, step := range []string{"01", "12", "23", "34", "45", "56", "67", "78", "89"} {
		bomb += "a" + step[1:] + ": &a" + step[1:] + " [" + strings.Repeat("*a"+step[:1]+", ", 9) + "]\n"
	}
	for _, test := range []struct{ args, file, want string }{
		{"run teardown/claen", "", `unknown scenario "teardown/claen"; the nearest is "teardown/clean"`},
		{"run ordr/*", "", `the nearest is "order/*"`},
		{"run absent.yaml", "", "absent.yaml: no such file"},
		{"run --provider capd-inmemroy", "", `the nearest is "capd-inmemory"`},
		{"run --backend locl", "", `the nearest is "local"`},
		{"run --backend existing", "", "needs a kubeconfig by name"},
		{"run --shard 3/2", "", "must be I/N"},
		{"run teardown/paused --shard 2/2", "", "is empty"},
		{"run --repeat 0", "", "at least 1"},
		{"run --binaries absent", "", "absent: no such file"},
		{"up --kubeconfig-out in.yaml", "precious: data", "name a new file"},

		{"run in.yaml", "", "in.yaml: the file is empty"},
		{"run in.yaml", scenario + "  - [", "in.yaml: malformed YAML: line 6"},
		{"run in.yaml", "```yaml\n" + scenario, "in.yaml: malformed YAML: line 1"},
		{"run in.yaml", scenario + "name: again", `line 6: mapping key "name" already defined`},
		{"run in.yaml", scenario + "---\n" + scenario, "in.yaml:7:1: a second document"},
		{"run in.yaml", scenario + bomb, "excessive aliasing"},
		{"run in.yaml", scenario + strings.Repeat("#", 16<<20), "over the limit of 16 MiB"},
		{"run in.yaml", "formatVersion: 2\nkind: Scenario", `in.yaml:1:16: formatVersion is "2"`},
		{"run in.yaml", "kind: Scenario", "formatVersion is missing"},
		{"run in.yaml", profile, `kind is "Profile", want "Scenario"`},
		{"run in.yaml", scenario + "  - injct: pause", `in.yaml:6:5: unknown field "injct"; the nearest is "inject"`},
		{"run in.yaml", scenario + "  - inject: puase", `in.yaml:6:13: unknown fault "puase"; the nearest is "pause"`},
		{"run in.yaml", scenario + "  - {inject: pause, with: {targt: Cluster}}", `unknown parameter "targt"; the nearest is "target"`},
		{"run in.yaml", scenario + "  - {inject: pause, with: {target: Clustr}}", `the nearest is "Cluster"`},
		{"run in.yaml", scenario + "  - when: Cluster redy", `in.yaml:6:11: unknown state "redy"; the nearest is "ready"`},
		{"run in.yaml", scenario + "  - when: ready", "in.yaml:6:11: trigger"},
		{"run in.yaml", scenario + "  - hold: wait-hld", `in.yaml:6:11: unknown interval key "wait-hld"; the nearest is "wait-hold"`},
		{"run in.yaml", scenario + "  - lift: pause", `unknown injected fault "pause"`},
		{"run in.yaml", scenario + "  - {delete: Cluster, inject: pause}", "in.yaml:6:5: a step takes"},
		{"run in.yaml", scenario + "  - {expect: terminates, within: wait-hold}", "nothing has been deleted"},
		{"run in.yaml", scenario + "cluster: {workerMachines: many}", `in.yaml:6:27: "many" is not a valid int`},
		{"run in.yaml", scenario + "variants:\n  - name: a\n    steps:\n      - inject: puase", "in.yaml:9:17: unknown fault"},
		{"run in.yaml", scenario + "  - inject: puase\nvariants:\n  - {name: a, steps: [{inject: pause}]}", "in.yaml:6:13: unknown fault"},
		{"run in.yaml", scenario + "cluster: {flavor: absent}", "every selected scenario was skipped"},

		{"run --config in.yaml", "intervals:\n  default/wait-delete-cluster: [3 minutes]", `in.yaml:2:33: malformed duration "3 minutes"`},
		{"run --config in.yaml", "intervals:\n  default/wait-delete-clustr: [3m]", `the nearest is "wait-delete-cluster"`},
		{"run --config in.yaml", "intervals:\n  teardown/claen/wait-delete-cluster: [3m]", `the nearest is "teardown/clean"`},
		{"run --config in.yaml", "intervls: {}", `in.yaml:1:1: unknown field "intervls"; the nearest is "intervals"`},
		{"validate in.yaml", "apiVersion: v1\nkind: A\n---\nkind: B", "in.yaml:4: a template's document needs apiVersion"},
		{"validate in.yaml", "apiVersion: v1\nkind: A\nname: ${OPEN", "in.yaml: line 3: malformed variable"},
		{"validate in.yaml", "apiVersion: v1\nkind: A\n\tname: x", "in.yaml: malformed YAML: line"},
		{"validate in.yaml", "apiVersion: v1\nkind: A\n" + bomb, "excessive aliasing"},
		{"validate in.yaml", profile + "faults: {hang-kubelet: {command: [sh, -c, 'ssh {node} stop']}}", "in.yaml:5:43: {node} must be an argument of its own"},
		{"validate in.yaml", profile + "faults: {hang-kubelt: {command: [x]}}", `the nearest is "hang-kubelet"`},
		{"validate in.yaml", profile + "inventory: {command: list --all}", "in.yaml:5:22: want a list"},
		{"validate in.yaml", "```yaml\n" + profile + "```\n", "line 1 is a Markdown fence"},
		{"validate in.yaml", profile + "variables:\n\tA: b", "line 6 is indented with a tab"},
		{"validate in.yaml", "apiVersion: v1\nkind:\u00a0A\nname: b", "line 2 has a no-break space"},
		{"validate in.yaml", "formatVersion: 1\nkind: PROFILE", `in.yaml:2:7: unknown kind "PROFILE"; the nearest is "Profile"`},
		{"validate in.yaml", "formatVersion: 1\nname: mine", "in.yaml:1:1: kind is missing"},
		{"validate in.yaml", "kind: Profile\nname: mine\nvariables: {A: b}", `start the file with "formatVersion: 1" and "kind: Profile"`},
		{"validate in.yaml", "formatVersion: 1\nkind: KnownIssues", "go in a profile"},
		{"validate in.yaml", "formatVersion: 1\nkind: Profile", "name is required"},
		{"run --provider in.yaml", profile + "waivers: [{invariant: order}]", "in.yaml:5:11: reason is required"},
		{"run --provider in.yaml", profile + "templates: {default: absent.yaml}", "absent files: absent.yaml"},
		{"run --provider in.yaml", profile + "templates: {default: in.yaml} # ${UNSET_A} ${UNSET_B}", "variables without values: UNSET_A, UNSET_B"},
	} {
		t.Run(test.want, func(t *testing.T) {
			out, err := capsize(t, test.file, test.args)
			if _, otherStatus := errors.AsType[exitError](err); err == nil || otherStatus || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v", err)
			}
			if strings.Contains(out, "starting") {
				t.Errorf("something started: %s", out)
			}
		})
	}
}

func TestTheWayAFileIsSavedChangesNothing(t *testing.T) {
	want, err := capsize(t, scenario, "list in.yaml")
	if err != nil || !strings.Contains(want, "my/test") {
		t.Fatalf("got %q, %v", want, err)
	}
	for _, file := range []string{
		"\ufeff" + scenario,
		strings.ReplaceAll(scenario, "\n", "\r\n"),
		"---\n# nothing\n---\n" + scenario + "---\n",
		scenario + "  - &ready {when: Cluster ready}\n  - {<<: *ready, delete: Cluster}\n",
	} {
		if got, err := capsize(t, file, "list in.yaml"); got != want || err != nil {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}
