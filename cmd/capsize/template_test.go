package main

import (
	"strings"
	"testing"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\n"

func TestAVariableMayStandForLinesOfATemplate(t *testing.T) {
	for place, text := range map[string]string{
		"at the end":           "data:\n  a: b\n${MORE}\n",
		"with no last newline": "data:\n  a: b\n${MORE}",
		"between fields":       "data:\n  a: b\n  ${MORE}\n  c: d\n",
		"before the fields":    "data:\n  ${ MORE }\n  c: d\n",
		"among items":          "list:\n  - a\n${MORE}\n  - b\n",
		"in a text":            "script: |\n  a\n${MORE}\n  b\n",
		"as a document":        "---\n${MORE}\n---\n" + configMap,
		"with a comment":       "a: b\n${MORE} # optional\n",
		"twice on a line":      "a: b\n${MORE}${MORE} ${MORE}\n",
		"beside a default":     "a: b\n${OTHER:=#}${MORE}\n${MORE}\n",
		"with a bare default":  "a: b\n${MORE:=}\n",
		"before a line":        "list:\n  - a\n${MORE}  - b\n",
		"against a key":        "a: b\nlist:${MORE}\nc: d\n",
		"after a key":          "list: ${MORE}\n  - a\n",
		"after a dash":         "list:\n  - ${MORE}\n    a: b\n",
		"after a quoted value": "a: \"b\"${MORE}\n",
		"after a list":         "a: [b]${MORE}\n",
		"beside plain values":  "image: a:${NAMESPACE}\n${MORE}\n---\napiVersion: ${NAMESPACE}\nkind: A\n",
		"with CRLF":            "a: b\r\n${MORE}\r\n",
	} {
		t.Run(place, func(t *testing.T) {
			out, err := capsize(t, configMap+text, "validate in.yaml")
			const want = "a valid cluster template\n  warning: variables without values: MORE\n"
			if err != nil || !strings.Contains(out, want) {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
}

func TestAVariableForLinesHidesNoMistake(t *testing.T) {
	_, err := capsize(t, configMap+"${MORE}\na: b\na: c\n", "validate in.yaml")
	if !errorSays(err, `line 5: mapping key "a" already defined`) {
		t.Errorf("got %v", err)
	}
}

func TestLinesThatHaveAValueAreChecked(t *testing.T) {
	const template = configMap + "data:\n  a: b\n${MORE}\n"
	t.Setenv("MORE", "  c: ${NOT_A_VARIABLE\n  d: e")
	if out, err := capsize(t, template, "validate in.yaml"); err != nil || strings.Contains(out, "warning") {
		t.Errorf("a sound value: got %q, %v", out, err)
	}
	t.Setenv("MORE", "  - c")
	if _, err := capsize(t, template, "validate in.yaml"); !errorSays(err, "with the value of MORE") {
		t.Errorf("a value that does not fit: got %v", err)
	}
}

func TestAProfilesVariablesFillItsTemplate(t *testing.T) {
	template := saveFile(t, "template.yaml", configMap+"data:\n  a: b\n${MORE}\n")
	own := profile + "templates: {default: " + template + "}\n"
	out, err := capsize(t, own, "validate in.yaml")
	if err != nil || !strings.Contains(out, "in the default template: MORE") {
		t.Errorf("no value: got %q, %v", out, err)
	}
	out, err = capsize(t, own+"variables: {MORE: '  c: d'}", "validate in.yaml")
	if err != nil || strings.Contains(out, "warning") {
		t.Errorf("a sound value: got %q, %v", out, err)
	}
	if _, err := capsize(t, own+"variables: {MORE: '  - c'}", "validate in.yaml"); err == nil {
		t.Error("a value that does not fit was accepted")
	}
	if _, err := capsize(t, own, "run --provider in.yaml"); !errorSays(err, "variables without values: MORE") {
		t.Errorf("a run: got %v", err)
	}
}
