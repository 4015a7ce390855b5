package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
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

// saveFile writes a file in a folder of its own, and returns its path.
func saveFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func errorSays(err error, text string) bool {
	return err != nil && strings.Contains(err.Error(), text)
}

// isBadInput reports whether an error has this text, and would end the command with the status for bad input.
func isBadInput(err error, text string) bool {
	_, hasOtherStatus := errors.AsType[exitError](err)
	return !hasOtherStatus && errorSays(err, text)
}
