package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/repotest"
)

func TestInitWritesAProfileThatValidates(t *testing.T) {
	dir := repotest.Acme().Write(t)
	out, err := capsize(t, "", "init "+dir)
	if err != nil || !strings.Contains(out, "infrastructure-acme") {
		t.Fatal(out, err)
	}
	if out, err := capsize(t, "", "validate "+filepath.Join(dir, "capsize.yaml")); err != nil {
		t.Error(out, err)
	}
}

func TestInitRefusesAFolderThatIsNoProvider(t *testing.T) {
	if _, err := capsize(t, "a: b", "init"); !isBadInput(err, "holds no Cluster API provider") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat("capsize.yaml"); err == nil {
		t.Error("it wrote a profile")
	}
}
