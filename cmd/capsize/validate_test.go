package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestValidateTellsKindsApart(t *testing.T) {
	tests := []struct{ file, want string }{
		{file: scenario, want: "a valid scenario"},
		{file: profile, want: "a valid profile"},
		{file: strings.ReplaceAll(profile, "\n", "\r"), want: "a valid profile"},
		{
			file: profile + "inventory: {command: [bin/list]}\nfaults: {destroy-machine: {command: [./destroy]}}\n",
			want: "a valid profile\n  warning: absent files, which may be generated: ./destroy, bin/list\n",
		},
		{
			file: profile + "workloadManifests: [cni.yaml]\nhooks: {claim: {command: [claim], undo: [./release]}}\n",
			want: "a valid profile\n  warning: absent files, which may be generated: ./release, cni.yaml\n",
		},
		{
			file: profile + `knownIssues: [{id: a, component: clusterapi, scenarios: ["*"], workaround: none,
  link: "https://example.com", violation: {invariant: terminates, kind: Machine, reason: Stuck}}]`,
			want: `warning: the known issue a names the component "clusterapi"`,
		},
		{file: "\ufeffvariables: {COUNT: 3}\r\n", want: "a valid fragment of an e2e config"},
		{
			file: "providers: [{name: a, files: [{sourcePath: made.yaml}]}]",
			want: "a valid e2e config\n  warning: absent files, which may be generated: made.yaml",
		},
		{
			file: "---\n---\n{apiVersion: v1, kind: X, a: ${B}, c: ${ A }, d: ${D:=1}}",
			want: "a valid cluster template\n  warning: variables without values: A, B\n",
		},
	}
	for _, test := range tests {
		if out, err := capsize(t, test.file, "validate in.yaml"); err != nil || !strings.Contains(out, test.want) {
			t.Errorf("%q: got %q, %v", test.file, out, err)
		}
	}
}

func TestValidateReadsAFileHoweverItIsSaved(t *testing.T) {
	asUTF16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for _, clean := range []string{
		scenario,
		profile + "templates: {default: absent.yaml}\n",
		"variables: {A: b}\n",
		configMap + "data: ${A}\n",
	} {
		want, err := capsize(t, clean, "validate in.yaml")
		if err != nil {
			t.Fatal(err)
		}
		wide, err := asUTF16.String(clean)
		if err != nil {
			t.Fatal(err)
		}
		indented := "  " + strings.ReplaceAll(clean, "\n", "\n  ")
		for _, file := range []string{wide, indented, "---\n# nothing\n---\n" + clean} {
			if got, err := capsize(t, file, "validate in.yaml"); got != want || err != nil {
				t.Errorf("%q: got %q, %v", file, got, err)
			}
		}
	}
}

func TestValidateAcceptsTheExamples(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"capv-supervisor", "shoebox"} {
		out, err := capsize(t, "", "validate "+filepath.Join(examples, name, "capsize.yaml"))
		if err != nil || !strings.Contains(out, "a valid profile") {
			t.Errorf("%s: got %q, %v", name, out, err)
		}
	}
}

func TestValidateAcceptsRealProvidersFiles(t *testing.T) {
	dir := os.Getenv("CAPSIZE_PROVIDER_FILES")
	if dir == "" {
		t.Skip("CAPSIZE_PROVIDER_FILES does not name a folder of providers' configs and templates")
	}
	checked := 0
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		checked++
		if _, err := capsize(t, "", "validate "+path); err != nil {
			t.Error(err)
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Errorf("checked %d files: %v", checked, err)
	}
}
