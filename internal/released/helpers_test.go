package released_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/released"
)

const (
	root   = "../.."
	module = "github.com/capsize-e2e/capsize"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func forEachRelease(t *testing.T, test func(t *testing.T, release string)) {
	t.Helper()
	releases, err := released.Releases(root)
	must(t, err)
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) { test(t, release) })
	}
}

func compareWithEachRelease(t *testing.T, list string, today []string) {
	t.Helper()
	forEachRelease(t, func(t *testing.T, release string) {
		must(t, released.Compare(release, list, today))
	})
}

func glob(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", dir, pattern)
	}
	return paths
}

// goFiles lists the repository's Go files.
func goFiles(t *testing.T) []string {
	t.Helper()
	var paths []string
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		name := entry.Name()
		ignoredByGo := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || name == "testdata"
		if entry.IsDir() && (ignoredByGo || name == "vendor") {
			return fs.SkipDir
		}
		if filepath.Ext(name) == ".go" {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

// runGo runs the go command in the root of the repository.
func runGo(t *testing.T, args ...string) string {
	t.Helper()
	// go test reuses a pass until something that this process has read changes. It does not see what a child reads.
	goFiles(t)
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	return output(t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	return string(stdout)
}
