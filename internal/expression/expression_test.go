package expression

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	nodes = `
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {zone: x}}, spec: {},
  status: {conditions: [{type: Ready, status: "True", reason: Fine}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: b}, spec: {unschedulable: true}}`
	secret = `
{apiVersion: v1, kind: Secret, data: {key: aHVudGVyMg==}, metadata: {name: s,
  annotations: {kubectl.kubernetes.io/last-applied-configuration: aHVudGVyMg==}}}`
)

func compile(t *testing.T, text, objects string) (*Expression, []*unstructured.Unstructured) {
	t.Helper()
	e, err := Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := kube.Parse([]byte(objects))
	if err != nil {
		t.Fatal(err)
	}
	return e, parsed
}

func TestMistakesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"size(objects) = 1":                     "line 1 and column 15",
		"size(objects) == 1 &&\n  sze(objects)": "line 2",
		"objects.map(o, o.kind)":                "must be true or false",
		"1 == 1":                                "never reads",
		strings.Repeat(" ", maxLength+1):        "over the limit",
	} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestValuesAndErrors(t *testing.T) {
	const thousand = "lists.range(1000)"
	for _, test := range []struct {
		text, objects string
		want          bool
		wantErr       string
	}{
		{"size(objects) == 2 && objects.exists(o, has(o.spec.unschedulable))", nodes, true, ""},
		{"objects.all(o, o.spec.?unschedulable.orValue(false))", nodes, false, ""},
		{"objects.all(o, semver('1.2.3').minor() == 2)", nodes, true, ""},
		{"!objects.exists(o, o.spec.nothing)", nodes, false, "no such key"},
		{"objects[0].metadata.name", nodes, false, "not true or false"},
		{thousand + ".all(a, " + thousand + ".all(b, size(objects) == 2))", nodes, false, "cost limit"},

		{"has(objects[0].data.key) && 'key' in objects[0].data && size(objects[0].data) == 1", secret, true, ""},
		{"objects[0].data.key == 'aHVudGVyMg=='", secret, false, hiddenValue},
		{"objects[0].data.key != 'other'", secret, false, hiddenValue},
		{"has(objects[0].data.other)", secret, false, ""},
		{"objects[0].data != {'key': 'other'}", secret, false, hiddenValue},
		{"{'key': dyn('other')} != objects[0].data", secret, false, hiddenValue},
		{"objects[0].data.exists(k, v, v != 'other')", secret, false, hiddenValue},
		{"objects[0].data == {'key': 'other'}", secret, false, hiddenValue},
		{"objects[0].data.all(k, objects[0].data[k].startsWith('a'))", secret, false, hiddenValue},
		{"size(objects[0].metadata.annotations) > 0", secret, false, ""},
	} {
		e, objects := compile(t, test.text, test.objects)
		got, err := e.Eval(objects)
		if got != test.want || (err == nil) != (test.wantErr == "") {
			t.Errorf("%s: got %t, %v", test.text, got, err)
		} else if err != nil && !strings.Contains(err.Error(), test.wantErr) {
			t.Errorf("%s: got %v, want %q", test.text, err, test.wantErr)
		}
	}
}

func TestOnlyAnExpressionThatAsksForNoneDoesWithoutObjects(t *testing.T) {
	for text, want := range map[string]bool{
		"objects.all(o, has(o.spec))":                              true,
		"objects.all(o, size(o.spec) > 0)":                         true,
		"size(objects) == 0 || objects.all(o, has(o.spec))":        false,
		"objects.size() == 0":                                      false,
		"objects.size() < 3 && objects.all(o, has(o.spec))":        true,
		"!objects.exists(o, o.status.conditions.all(c, c.status))": true,
		"size(objects.filter(o, has(o.spec))) == 0":                true,
		"objects == []": false,
	} {
		if e, _ := compile(t, text, ""); e.NeedsObjects() != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestADescriptionHasTheFieldsThatAreRead(t *testing.T) {
	for _, test := range []struct{ text, objects, want string }{
		{"size(objects) == 3", nodes, "2 objects: a; b"},
		{"size(objects) == 3", "", "no object"},
		{
			"objects.all(o, !has(o.spec.unschedulable))", nodes,
			"2 objects: a (spec.unschedulable is absent); b (spec.unschedulable is true)",
		},
		{
			"objects.all(o, o.metadata.?labels['zone'].hasValue())", nodes,
			`2 objects: a (metadata.labels.zone is "x"); b (metadata.labels.zone is absent)`,
		},
		{
			"objects.all(o, o.status.conditions.exists(c, c.type == 'Ready' && c.status == 'False'))", nodes,
			"2 objects: a (status.conditions is Ready=True); b (status.conditions is absent)",
		},
		{
			"objects[0].status.conditions.exists(c, c.reason == 'Bad')", nodes,
			"2 objects: a (status.conditions is Ready=True/Fine); b (status.conditions is absent)",
		},
		{
			"objects.all(o, o.metadata.ownerReferences.exists(owner, owner.kind == 'Machine'))", secret,
			"1 object: s (metadata.ownerReferences is absent)",
		},
		{
			"objects[0].data.key == '' && has(objects[0].metadata.annotations)", secret,
			"1 object: s (data.key is hidden; the keys are [key], metadata.annotations is {})",
		},
	} {
		if e, objects := compile(t, test.text, test.objects); e.Describe(objects) != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.text, e.Describe(objects), test.want)
		}
	}
}
