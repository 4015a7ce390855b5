package acceptance

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// makeTargets matches the targets of a step that runs make, and those of a matrix.
var makeTargets = regexp.MustCompile(`(?:run: make |targets: \[)([a-z0-9, -]+)`)

func TestTheWorkflowsCallOnlyMakeTargetsThatExist(t *testing.T) {
	makefile, err := os.ReadFile("../../Makefile")
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob("../../.github/workflows/*.yaml")
	var targets []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range makeTargets.FindAllStringSubmatch(string(text), -1) {
			list := strings.ReplaceAll(match[1], ",", " ")
			targets = append(targets, strings.Fields(list)...)
		}
	}
	if len(paths) == 0 || len(targets) < len(paths) {
		t.Fatalf("found the targets %q in %q", targets, paths)
	}
	for _, target := range targets {
		if !bytes.Contains(makefile, []byte("\n"+target+":")) {
			t.Errorf("there is no target %s", target)
		}
	}
}
