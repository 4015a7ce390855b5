//go:build e2e && linux

package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// A shell runs programs to their end, in one folder and environment.
type shell struct {
	*testing.T
	dir string
	env []string
}

func (s shell) try(args ...string) (string, error) {
	cmd := process.Command(s.Context(), "env", args...) // So that the program is looked for on s.env's PATH.
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s shell) run(args ...string) string {
	s.Helper()
	out, err := s.try(args...)
	if err != nil {
		s.Fatalf("%s: %v\n%s", args, err, out)
	}
	return out
}

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	check(t, err)
	return path
}

func copyOfShoebox(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("../../examples/shoebox")))
	return dir
}

// publish commits the working tree to a new repository, and has Go find Capsize's module there.
func publish(t *testing.T) (commit string, env []string) {
	repository := shell{T: t, dir: t.TempDir()}
	repository.run("git", "init", "--quiet", "--bare")
	git := shell{T: t, dir: absolute(t, "../.."), env: []string{"GIT_DIR=" + repository.dir, "GIT_WORK_TREE=."}}
	git.run("git", "add", "--all")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "The working tree")
	return strings.TrimSpace(git.run("git", "rev-parse", "HEAD")), []string{"GOPRIVATE=github.com/capsize-e2e", "GOWORK=off", "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=url.file://" + repository.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/capsize-e2e/capsize",
		"GIT_CONFIG_KEY_1=protocol.file.allow", "GIT_CONFIG_VALUE_1=always"}
}

func TestAdoptionFromOutsideTheCheckout(t *testing.T) {
	commit, env := publish(t)
	bin := t.TempDir()
	empty := shell{T: t, dir: t.TempDir(), env: append(env, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "CAPSIZE_CACHE_DIR="+journal.Dir())}
	empty.run("go", "install", "github.com/capsize-e2e/capsize/cmd/capsize@"+commit)

	// With -trimpath the build cache serves a vendor folder wherever it is.
	provider := shell{T: t, dir: copyOfShoebox(t), env: append(empty.env, "GOFLAGS=-trimpath")}
	provider.run("go", "get", "github.com/capsize-e2e/capsize@"+commit)
	provider.run("go", "mod", "tidy")
	provider.run("go", "mod", "vendor")
	if vendored := provider.run("cat", "go.mod", "vendor/modules.txt"); regexp.MustCompile(`replace|=>|\ngithub.com/vmware|fixtures/vsphere`).MatchString(vendored) {
		t.Errorf("the provider got a replace, govmomi or the stand-ins:\n%s", vendored)
	}
	provider.run("go", "build", "./...")
	provider.run("go", "test", "-run", "^$", "./...")

	// These mostly wait, and so run at once. Each suite has a cloud of its own.
	leaky := shell{T: t, dir: t.TempDir(), env: append(slices.Clone(provider.env), "SHOEBOX_LEAK=true")}
	check(t, os.CopyFS(leaky.dir, os.DirFS(provider.dir)))
	var running sync.WaitGroup
	expect := func(s shell, passes bool, pattern string, args ...string) {
		running.Go(func() {
			if out, err := s.try(args...); (err == nil) != passes || !regexp.MustCompile("(?s)"+pattern).MatchString(out) {
				t.Errorf("%s: want %q, got %v:\n%s", args, pattern, err, out)
			}
		})
	}
	expect(empty, true, "1 pass, 0 known, 0 fail", "capsize", "run", "infraref/missing-object")
	expect(provider, true, "3 Passed", "make", "e2e", "GINKGO_FOCUS=teardown/clean|node/control-plane-lost|order/namespace|network is lost|quick start")
	expect(leaky, false, `\(ResourceLeft\): VM c-.*0 Passed.*2 Failed`, "make", "e2e", "GINKGO_FOCUS=teardown/clean|quick start")
	running.Wait()
	for dir, want := range map[string]string{provider.dir: "3 pass, 0 known, 0 fail, 0 inconclusive", leaky.dir: "0 pass, 0 known, 2 fail, 0 inconclusive"} {
		if summary, err := os.ReadFile(filepath.Join(dir, "_artifacts", "capsize", "summary.md")); err != nil || !strings.Contains(string(summary), want) {
			t.Errorf("want %s, got %v:\n%s", want, err, summary)
		}
	}
}
