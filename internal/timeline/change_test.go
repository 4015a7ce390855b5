package timeline_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestAChangeNamesItsFields(t *testing.T) {
	old := parse(t, "kind: Thing\nspec: {size: 1}")
	const same = "spec: {size: 1}\n"
	for now, want := range map[string][]string{
		"spec: {size: 2}":                    {"spec.size"},
		"spec: {color: red}":                 {"spec.color", "spec.size"},
		same:                                 {"metadata.managedFields"},
		same + "metadata: {labels: {a: b}}":  {"metadata.labels.a"},
		same + "metadata: {finalizers: [a]}": {"metadata.finalizers"},
		same + "status: {conditions: [{type: Ready}]}":          {"status.conditions[Ready]"},
		`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`: {timeline.Deletion},
	} {
		equal(t, now, timeline.ChangeOf(old, parse(t, "kind: Thing\n"+now)).Fields, want)
	}
	equal(t, "an object that went", timeline.ChangeOf(old, old).Fields, []string{timeline.Deletion})
}

func TestAChangeIsByTheManagerThatWroteLast(t *testing.T) {
	got := timeline.ChangeOf(nil, parse(t, `
kind: Thing
metadata:
  name: a
  managedFields:
    - {manager: late, time: "2026-01-02T00:00:00Z"}
    - {manager: early, time: "2026-01-01T00:00:00Z"}
    - {manager: undated}`))
	want := timeline.Change{Kind: "Thing", Name: "a", Fields: []string{timeline.Creation}, By: "late"}
	equal(t, "the change", got, want)
}

func TestOnlyWhatAnObjectIsCountsAsAnEdit(t *testing.T) {
	change := func(fields ...string) timeline.Change { return timeline.Change{Fields: fields} }
	edits := change("status.ready", "metadata.managedFields", timeline.Deletion, "spec.size").Edits()
	equal(t, "the edits", edits, []string{"spec.size"})
	equal(t, "replicas are health", change("status.readyReplicas").OnlyHealth(), true)
	equal(t, "a clock is health", change("status.lastSync").OnlyHealth(), false)
	equal(t, "an edit is health", change("status.conditions[Ready]", "spec.size").OnlyHealth(), false)
}
