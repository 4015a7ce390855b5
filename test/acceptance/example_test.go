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
)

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
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com",
		"commit", "--quiet", "--message", "The working tree")
	commit = strings.TrimSpace(git.run("git", "rev-parse", "HEAD"))
	return commit, []string{
		"GOPRIVATE=github.com/capsize-e2e",
		"GOWORK=off",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=url.file://" + repository.dir + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://github.com/capsize-e2e/capsize",
		"GIT_CONFIG_KEY_1=protocol.file.allow",
		"GIT_CONFIG_VALUE_1=always",
	}
}

// expect runs a program, which must pass or fail as told, and print something that matches the pattern.
func (s shell) expect(passes bool, pattern string, args ...string) {
	out, err := s.try(args...)
	passed := err == nil
	if passed != passes || !regexp.MustCompile("(?s)"+pattern).MatchString(out) {
		s.Errorf("%s: want %q, got %v:\n%s", args, pattern, err, out)
	}
}

func (s shell) expectSummary(want string) {
	s.Helper()
	summary, err := os.ReadFile(filepath.Join(s.dir, "_artifacts", "capsize", "summary.md"))
	if err != nil || !strings.Contains(string(summary), want) {
		s.Errorf("want %s, got %v:\n%s", want, err, summary)
	}
}

func TestAdoptionFromOutsideTheCheckout(t *testing.T) {
	commit, env := publish(t)
	bin := t.TempDir()
	env = append(env, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "CAPSIZE_CACHE_DIR="+journal.Dir())
	empty := shell{T: t, dir: t.TempDir(), env: env}
	empty.run("go", "install", "github.com/capsize-e2e/capsize/cmd/capsize@"+commit)

	// With -trimpath the build cache serves a vendor folder wherever it is.
	provider := shell{T: t, dir: copyOfShoebox(t), env: append(empty.env, "GOFLAGS=-trimpath")}
	provider.run("go", "get", "github.com/capsize-e2e/capsize@"+commit)
	provider.run("go", "mod", "tidy")
	provider.run("go", "mod", "vendor")
	vendored := provider.run("cat", "go.mod", "vendor/modules.txt")
	if regexp.MustCompile(`replace|=>|\ngithub.com/vmware|fixtures/vsphere`).MatchString(vendored) {
		t.Errorf("the provider got a replace, govmomi or the simulated vSphere:\n%s", vendored)
	}
	provider.run("go", "build", "./...")
	provider.run("go", "test", "-run", "^$", "./...")

	// These mostly wait, and so run at once. Each suite has a cloud of its own.
	leaky := shell{T: t, dir: t.TempDir(), env: append(slices.Clone(provider.env), "SHOEBOX_LEAK=true")}
	check(t, os.CopyFS(leaky.dir, os.DirFS(provider.dir)))
	var running sync.WaitGroup
	running.Go(func() {
		empty.expect(true, "1 pass, 0 known, 0 fail", "capsize", "run", "infraref/missing-object")
	})
	running.Go(func() {
		const focus = "GINKGO_FOCUS=teardown/clean|node/control-plane-lost|order/namespace|network is lost|quick start"
		provider.expect(true, "3 Passed", "make", "e2e", focus)
	})
	running.Go(func() {
		const focus = "GINKGO_FOCUS=teardown/clean|quick start"
		leaky.expect(false, `\(ResourceLeft\): VM c-.*0 Passed.*2 Failed`, "make", "e2e", focus)
	})
	running.Wait()
	provider.expectSummary("3 pass, 0 known, 0 fail, 0 inconclusive")
	leaky.expectSummary("0 pass, 0 known, 2 fail, 0 inconclusive")
}
