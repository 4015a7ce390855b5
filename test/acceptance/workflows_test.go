package acceptance

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheWorkflowsCallOnlyMakeTargetsThatExist(t *testing.T) {
	makefile, err := os.ReadFile("../../Makefile")
	paths, _ := filepath.Glob("../../.github/workflows/*.yaml")
	var targets []string
	for _, path := range paths {
		text, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr)
		for _, match := range regexp.MustCompile(`(?:run: make |targets: \[)([a-z0-9, -]+)`).FindAllSubmatch(text, -1) {
			targets = append(targets, strings.Fields(strings.ReplaceAll(string(match[1]), ",", " "))...)
		}
	}
	if err != nil || len(targets) < len(paths) || len(paths) == 0 {
		t.Fatalf("found the targets %q in %q: %v", targets, paths, err)
	}
	for _, target := range targets {
		if !bytes.Contains(makefile, []byte("\n"+target+":")) {
			t.Errorf("there is no target %s", target)
		}
	}
}
