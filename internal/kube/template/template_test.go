package template_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

const manifest = "---\napiVersion: v1\nkind: ${KIND:=Secret}\nmetadata: {name: '${NAME}', namespace: '${NAMESPACE}'}\n"

// values is a lookup that the environment cannot change.
type values map[string]string

func (v values) lookup(name string) (string, bool) {
	value, ok := v[name]
	return value, ok
}

func TestATemplateGivenInGoReadsAsAFileWould(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(manifest)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{"plain": manifest, "marked": "\ufeff" + manifest, "UTF-16": utf16} {
		t.Run(form, func(t *testing.T) {
			objects, err := template.Render([]byte(text), values{"NAME": "a", "NAMESPACE": "b"}.lookup)
			if len(objects) != 1 || kube.Name(objects[0]) != "Secret b/a" {
				t.Errorf("Render gives %v and %v", objects, err)
			}

			onlyName := values{"NAME": "a"}.lookup
			unset, err := template.Unset([]byte(text), onlyName)
			if !slices.Equal(unset, []string{"NAMESPACE"}) {
				t.Errorf("Unset gives %q and %v", unset, err)
			}

			const want = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: 'x', namespace: 'x'}\n"
			sketch, missing, err := template.Sketch([]byte(text), onlyName)
			if string(sketch) != want || !slices.Equal(missing, []string{"NAMESPACE"}) {
				t.Errorf("Sketch gives %q, %q and %v", sketch, missing, err)
			}
		})
	}
}

func TestVariablesWithoutValuesAreOneError(t *testing.T) {
	_, err := template.Render([]byte(manifest), values{}.lookup)
	if !strings.Contains(fmt.Sprint(err), "[NAME, NAMESPACE]") {
		t.Errorf("got %v", err)
	}
}

func TestAMalformedVariableIsNamedWithItsLine(t *testing.T) {
	_, err := template.Unset([]byte("a: ${GOOD}\nb: ${BAD\n"), values{}.lookup)
	if !strings.HasPrefix(fmt.Sprint(err), "line 2: malformed variable") {
		t.Errorf("got %v", err)
	}
}

func TestTheEnvironmentOverridesAVariableEvenWithNothing(t *testing.T) {
	t.Setenv("CAPSIZE_TEST_VARIABLE", "")
	variables := template.Variables{"CAPSIZE_TEST_VARIABLE": "from the file"}
	if value, set := variables.Lookup("CAPSIZE_TEST_VARIABLE"); value != "" || !set {
		t.Errorf("got %q and %t", value, set)
	}
}

func TestFillBlocksFillsOnlyWhatStandsForLines(t *testing.T) {
	for _, test := range []struct {
		text, want string
		filled     []string
	}{
		{"a:\n  ${LINES}", "a:\n  k: $$v", []string{"LINES"}},
		{"a:${LINES} # why", "a:k: $$v # why", []string{"LINES"}},
		{"a: ${LINES}\n\n  b: c", "a: k: $$v\n\n  b: c", []string{"LINES"}},
		{"- ${LINES}\n  b: c", "- k: $$v\n  b: c", []string{"LINES"}},
		{"${UNSET}  b: c", "  b: c", nil},
		{"${UNSET:=b: c}", "${UNSET:=b: c}", nil},
		{"a: ${LINES}\nb: c", "a: ${LINES}\nb: c", nil},
		{"a: x-${LINES}", "a: x-${LINES}", nil},
	} {
		got, filled := template.FillBlocks([]byte(test.text), values{"LINES": "k: $v"}.lookup)
		if string(got) != test.want || !slices.Equal(filled, test.filled) {
			t.Errorf("%q gives %q and %q", test.text, got, filled)
		}
	}
}
