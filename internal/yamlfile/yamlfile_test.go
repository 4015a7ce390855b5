package yamlfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const header = "formatVersion: 1\nkind: Sample\n"

type sample struct {
	yamlfile.Header `yaml:",inline"`
	Script          string     `yaml:"script"`
	Steps           []step     `yaml:"steps"`
	Start           *time.Time `yaml:"start"`
}

type step struct {
	Name     string `yaml:"name"`
	Replicas int    `yaml:"replicas"`
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) (*sample, *yamlfile.Document, error) {
	t.Helper()
	data, err := yamlfile.ReadFile(save(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return yamlfile.Load[sample]("in.yaml", data, "Sample")
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// savedForms returns a text as editors and shells save it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"plain":             text,
		"byte-order mark":   "\ufeff" + text,
		"CRLF":              crlf,
		"PowerShell":        utf16(t, unicode.LittleEndian, crlf),
		"big-endian UTF-16": utf16(t, unicode.BigEndian, text),
		"no last newline":   strings.TrimSuffix(text, "\n"),
		"an empty document": text + "---\n# The end.\n",
	}
}

func TestReadFileReturnsUTF8WithNoMark(t *testing.T) {
	for _, want := range []string{"", "a", "name: café 🚢\n"} {
		for _, saved := range []string{want, "\ufeff" + want, utf16(t, unicode.LittleEndian, want)} {
			if got, err := yamlfile.ReadFile(save(t, saved)); string(got) != want || err != nil {
				t.Errorf("%q gives %q and %v", saved, got, err)
			}
		}
	}
}

func TestReadFileHasALimit(t *testing.T) {
	path := save(t, "")
	for size, wantErr := range map[int64]bool{16 << 20: false, 16<<20 + 1: true} {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		data, err := yamlfile.ReadFile(path)
		if wantErr && fmt.Sprint(err) != path+": the file is over the limit of 16 MiB" {
			t.Errorf("over the limit, got %v", err)
		}
		if !wantErr && int64(len(data)) != size {
			t.Errorf("at the limit, got %d bytes and %v", len(data), err)
		}
	}
}

func TestAFileLoadsHoweverItWasSaved(t *testing.T) {
	const text = header + "script: |\n  if x\n  \tthen y\nstart: 2026-01-02T00:00:00Z\n" +
		"steps:\n- &first {name: café, replicas: 1}\n- {<<: *first, replicas: 2}\n"
	want := &sample{
		Header: yamlfile.Header{FormatVersion: 1, Kind: "Sample"},
		Script: "if x\n\tthen y\n",
		Steps:  []step{{Name: "café", Replicas: 1}, {Name: "café", Replicas: 2}},
		Start:  new(time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)),
	}
	for form, saved := range savedForms(t, text) {
		if got, _, err := load(t, saved); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v", form, got, err)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{header + "steps:\n- replica: 1\n", `in.yaml:4:3: unknown field "replica"; the nearest is "replicas"`},
		{header + "steps:\n- <<: {nam: a}\n", `in.yaml:4:8: unknown field "nam"`},
		{header + "steps:\n- replicas: 1.5\n", `in.yaml:4:13: "1.5" is not a valid int`},
		{header + "steps:\n- replicas: '1'\n", `in.yaml:4:13: "1" is not a valid int: quotes make it text`},
		{header + "steps:\n-\n- name: a\n", "in.yaml:4:2: the list item is empty"},
		{header + "steps: a\n", "in.yaml:3:8: want a list"},
		{header + "steps: [a]\n", "in.yaml:3:9: want a mapping"},
		{header + "script: [a]\n", "in.yaml:3:9: want a single value"},
		{header + "steps:\n\t- name: a\n", "line 4 is indented with a tab"},
		{header + "script:\u00a0a\nsteps: []\n", "line 3 has a no-break space"},
		{header + "kind: Sample\n", `line 3: mapping key "kind" already defined`},
		{header + "---\n" + header, "in.yaml:4:1: a second document starts here"},
		{"```yaml\n" + header, "line 1 is a Markdown fence"},
		{"a: b: c\n", "in.yaml: malformed YAML: line 1: mapping values"},
		{"kind: Sample\n", "in.yaml:1:1: formatVersion is missing"},
		{"formatVersion: 2\n", `in.yaml:1:16: formatVersion is "2", and this release reads 1`},
		{"formatVersion: 1\nkind: Other\n", `in.yaml:2:7: kind is "Other", want "Sample"`},
		{"# Nothing yet.\n", "in.yaml: the file is empty"},
	} {
		for form, saved := range savedForms(t, test.text) {
			if _, _, err := load(t, saved); !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("%s: got %v, want %s", form, err, test.want)
			}
		}
	}
}

func TestLocateGoesAsFarAlongAPathAsTheFileDoes(t *testing.T) {
	_, document, err := load(t, header+"steps:\n- &first {name: a, replicas: 1}\n- <<: *first\n  replicas: 2\n")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"1 replicas": "in.yaml:6:13: wrong",
		"1 name":     "in.yaml:4:17: wrong",
		"1 absent":   "in.yaml:5:3: wrong",
		"2 name":     "in.yaml:4:1: wrong",
	} {
		inStep := yamlfile.At(errors.New("wrong"), strings.Fields(path)...)
		if got := document.Locate(yamlfile.At(inStep, "steps")); got.Error() != want {
			t.Errorf("%s: got %v, want %s", path, got, want)
		}
	}
}

func TestMissingNamesEachThingOnce(t *testing.T) {
	missing := yamlfile.Missing{Variables: []string{"B"}}
	more := &yamlfile.Missing{Variables: []string{"B", "A"}, Files: []string{"f"}}
	if err := missing.Absorb(fmt.Errorf("wrapped: %w", more)); err != nil {
		t.Fatal(err)
	}
	const want = "the run lacks what it needs; variables without values: A, B; absent files: f"
	if got := fmt.Sprint(missing.Err()); got != want {
		t.Errorf("got %s", got)
	}
}
