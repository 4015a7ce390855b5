package main

import (
	"fmt"
	"strings"
	"testing"
)

// aliasBomb is a few lines of YAML whose aliases expand to billions of values.
func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for level := 1; level <= 9; level++ {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 9)
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level, aliases)
	}
	return bomb
}

func TestBadInputIsRefusedBeforeAnythingStarts(t *testing.T) {
	bomb := aliasBomb()
	tests := []struct{ args, file, want string }{
		{args: "run teardown/claen", want: `unknown scenario "teardown/claen"; the nearest is "teardown/clean"`},
		{args: "run ordr/*", want: `the nearest is "order/*"`},
		{args: "run absent.yaml", want: "absent.yaml: no such file"},
		{args: "run --provider capd-inmemroy", want: `the nearest is "capd-inmemory"`},
		{args: "run --backend locl", want: `the nearest is "local"`},
		{args: "run --backend existing", want: "needs a kubeconfig by name"},
		{args: "run --shard 3/2", want: "must be I/N"},
		{args: "run teardown/paused --shard 2/2", want: "is empty"},
		{args: "run --repeat 0", want: "at least 1"},
		{args: "run --binaries absent", want: "absent: no such file"},
		{args: "up --kubeconfig-out in.yaml", file: "precious: data", want: "name a new file"},

		{args: "run in.yaml", want: "in.yaml: the file is empty"},
		{args: "run in.yaml", file: scenario + "  - [", want: "in.yaml: malformed YAML: line 6"},
		{args: "run in.yaml", file: "```yaml\n" + scenario, want: "in.yaml: malformed YAML: line 1"},
		{args: "run in.yaml", file: scenario + "name: again", want: `line 6: mapping key "name" already defined`},
		{args: "run in.yaml", file: scenario + "---\n" + scenario, want: "in.yaml:7:1: a second document"},
		{args: "run in.yaml", file: scenario + bomb, want: "excessive aliasing"},
		{args: "run in.yaml", file: scenario + strings.Repeat("#", 16<<20), want: "over the limit of 16 MiB"},
		{args: "run in.yaml", file: "formatVersion: 2\nkind: Scenario", want: `in.yaml:1:16: formatVersion is "2"`},
		{args: "run in.yaml", file: "kind: Scenario", want: "formatVersion is missing"},
		{args: "run in.yaml", file: profile, want: `kind is "Profile", want "Scenario"`},
		{
			args: "run in.yaml",
			file: scenario + "  - injct: pause",
			want: `in.yaml:6:5: unknown field "injct"; the nearest is "inject"`,
		},
		{
			args: "run in.yaml",
			file: scenario + "  - inject: puase",
			want: `in.yaml:6:13: unknown fault "puase"; the nearest is "pause"`,
		},
		{
			args: "run in.yaml",
			file: scenario + "  - {inject: pause, with: {targt: Cluster}}",
			want: `unknown parameter "targt"; the nearest is "target"`,
		},
		{
			args: "run in.yaml",
			file: scenario + "  - {inject: pause, with: {target: Clustr}}",
			want: `the nearest is "Cluster"`,
		},
		{
			args: "run in.yaml",
			file: scenario + "  - when: Cluster redy",
			want: `in.yaml:6:11: unknown state "redy"; the nearest is "ready"`,
		},
		{args: "run in.yaml", file: scenario + "  - when: ready", want: "in.yaml:6:11: trigger"},
		{
			args: "run in.yaml",
			file: scenario + "  - hold: wait-hld",
			want: `in.yaml:6:11: unknown interval key "wait-hld"; the nearest is "wait-hold"`,
		},
		{args: "run in.yaml", file: scenario + "  - lift: pause", want: `unknown injected fault "pause"`},
		{
			args: "run in.yaml",
			file: scenario + "  - {delete: Cluster, inject: pause}",
			want: "in.yaml:6:5: a step takes",
		},
		{
			args: "run in.yaml",
			file: scenario + "  - {expect: terminates, within: wait-hold}",
			want: "nothing has been deleted",
		},
		{
			args: "run in.yaml",
			file: scenario + "cluster: {workerMachines: many}",
			want: `in.yaml:6:27: "many" is not a valid int`,
		},
		{
			args: "run in.yaml",
			file: scenario + "variants:\n  - name: a\n    steps:\n      - inject: puase",
			want: "in.yaml:9:17: unknown fault",
		},
		{
			args: "run in.yaml",
			file: scenario + "  - inject: puase\nvariants:\n  - {name: a, steps: [{inject: pause}]}",
			want: "in.yaml:6:13: unknown fault",
		},
		{
			args: "run in.yaml",
			file: scenario + "cluster: {flavor: absent}",
			want: "every selected scenario was skipped",
		},

		{
			args: "run --config in.yaml",
			file: "intervals:\n  default/wait-delete-cluster: [3 minutes]",
			want: `in.yaml:2:33: malformed duration "3 minutes"`,
		},
		{
			args: "run --config in.yaml",
			file: "intervals:\n  default/wait-delete-clustr: [3m]",
			want: `the nearest is "wait-delete-cluster"`,
		},
		{
			args: "run --config in.yaml",
			file: "intervals:\n  teardown/claen/wait-delete-cluster: [3m]",
			want: `the nearest is "teardown/clean"`,
		},
		{
			args: "run --config in.yaml",
			file: "intervls: {}",
			want: `in.yaml:1:1: unknown field "intervls"; the nearest is "intervals"`,
		},
		{
			args: "validate in.yaml",
			file: "apiVersion: v1\nkind: A\n---\nkind: B",
			want: "in.yaml:4: a template's document needs apiVersion",
		},
		{
			args: "validate in.yaml",
			file: "apiVersion: v1\nkind: A\nname: ${OPEN",
			want: "in.yaml: line 3: malformed variable",
		},
		{args: "validate in.yaml", file: "apiVersion: v1\nkind: A\n\tname: x", want: "in.yaml: malformed YAML: line"},
		{args: "validate in.yaml", file: "apiVersion: v1\nkind: A\n" + bomb, want: "excessive aliasing"},
		{
			args: "validate in.yaml",
			file: profile + "faults: {hang-kubelet: {command: [sh, -c, 'ssh {node} stop']}}",
			want: "in.yaml:5:43: {node} must be an argument of its own",
		},
		{
			args: "validate in.yaml",
			file: profile + "faults: {hang-kubelt: {command: [x]}}",
			want: `the nearest is "hang-kubelet"`,
		},
		{
			args: "validate in.yaml",
			file: profile + "inventory: {command: list --all}",
			want: "in.yaml:5:22: want a list",
		},
		{args: "validate in.yaml", file: "```yaml\n" + profile + "```\n", want: "line 1 is a Markdown fence"},
		{args: "validate in.yaml", file: profile + "variables:\n\tA: b", want: "line 6 is indented with a tab"},
		{
			args: "validate in.yaml",
			file: "apiVersion: v1\nkind:\u00a0A\nname: b",
			want: "line 2 has a no-break space",
		},
		{
			args: "validate in.yaml",
			file: "formatVersion: 1\nkind: PROFILE",
			want: `in.yaml:2:7: unknown kind "PROFILE"; the nearest is "Profile"`,
		},
		{args: "validate in.yaml", file: "formatVersion: 1\nname: mine", want: "in.yaml:1:1: kind is missing"},
		{
			args: "validate in.yaml",
			file: "kind: Profile\nname: mine\nvariables: {A: b}",
			want: `start the file with "formatVersion: 1" and "kind: Profile"`,
		},
		{args: "validate in.yaml", file: "formatVersion: 1\nkind: KnownIssues", want: "go in a profile"},
		{args: "validate in.yaml", file: "formatVersion: 1\nkind: Profile", want: "name is required"},
		{
			args: "run --provider in.yaml",
			file: profile + "waivers: [{invariant: order}]",
			want: "in.yaml:5:11: reason is required",
		},
		{
			args: "run --provider in.yaml",
			file: profile + "templates: {default: absent.yaml}",
			want: "absent files: absent.yaml",
		},
		{
			args: "run --provider in.yaml",
			file: profile + "templates: {default: in.yaml} # ${UNSET_A} ${UNSET_B}",
			want: "variables without values: UNSET_A, UNSET_B",
		},
	}
	for _, test := range tests {
		t.Run(test.want, func(t *testing.T) {
			out, err := capsize(t, test.file, test.args)
			if !isBadInput(err, test.want) {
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
