package journal_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// dockerScript has containers of three clusters. It fails if FAIL is set, and MEMBERS are on its network.
const dockerScript = `#!/bin/sh
[ -z "$FAIL" ] || exit 1
case "$*" in
*network=kind*) echo "$MEMBERS" ;;
*" ps "*) printf '%s\n' '1 work-node work' '2 mgmt-node mgmt' '3 their-node theirs' ;;
esac
`

// fakeDocker makes dockerScript the only program on PATH, and returns an address for it.
func fakeDocker(t *testing.T) docker.Engine {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "docker"), []byte(dockerScript), 0o700))
	t.Setenv("PATH", dir)
	t.Setenv("FAIL", "")
	t.Setenv("MEMBERS", "")
	return docker.Engine("unix://" + filepath.Join(dir, "docker.sock"))
}

func openManagement(t *testing.T, cache string) (*journal.Management, string) {
	t.Helper()
	t.Setenv("TMPDIR", t.TempDir())
	m, folder, err := journal.OpenManagement(cache, "id")
	must(t, err)
	t.Cleanup(func() { _ = m.Close(false) })
	return m, folder
}

// abandon leaves the journal of a run with two clusters, and returns the run's folder.
func abandon(t *testing.T, cache string, engine docker.Engine) string {
	t.Helper()
	m, folder := openManagement(t, cache)
	must(t, m.Note(func(e *journal.ManagementEntries) {
		e.Engine = engine
		e.Clusters = []string{"mgmt", "work"}
		e.Network = true
	}))
	must(t, m.Close(false))
	return folder
}

func cleanRemoves(t *testing.T, cache string, want ...string) {
	t.Helper()
	removed, err := journal.Clean(t.Context(), cache)
	must(t, err)
	if !slices.Equal(removed, want) {
		t.Errorf("removed %q, want %q", removed, want)
	}
}

func cleanKeeps(t *testing.T, cache, folder, reason string) {
	t.Helper()
	removed, err := journal.Clean(t.Context(), cache)
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want %q", err, reason)
	}
	if len(removed) > 0 || !exists(folder) {
		t.Errorf("removed %q", removed)
	}
}

func TestOnlyAnAbandonedRunIsCleanedUp(t *testing.T) {
	cache := t.TempDir()
	m, folder := openManagement(t, cache)
	path := filepath.Join(cache, "runs", "id.json")
	if got := onDisk[journal.ManagementEntries](t, path); got.Folder != folder {
		t.Errorf("the file has %+v", got)
	}
	cleanRemoves(t, cache)

	must(t, m.Close(false))
	cleanRemoves(t, cache, "folder "+folder)
	if exists(folder) || exists(path) {
		t.Error("the folder or the journal is left")
	}
}

func TestARunOfTheLastReleaseIsCleanedUpManagementClusterFirst(t *testing.T) {
	cache := t.TempDir()
	folder := t.TempDir()
	const text = `{"formatVersion":1,"folder":%q,"engine":%q,"clusters":["mgmt","work"],"network":true}`
	writeFile(t, filepath.Join(cache, "runs", "id.json"), fmt.Sprintf(text, folder, fakeDocker(t)))
	cleanRemoves(t, cache, "container mgmt-node", "container work-node", "network kind", "folder "+folder)
}

func TestANetworkThatOthersHaveJoinedIsKept(t *testing.T) {
	cache := t.TempDir()
	folder := abandon(t, cache, fakeDocker(t))
	t.Setenv("MEMBERS", "3")
	cleanRemoves(t, cache, "container mgmt-node", "container work-node", "folder "+folder)
}

func TestAFailedCleanUpCanBeTriedAgain(t *testing.T) {
	cache := t.TempDir()
	folder := abandon(t, cache, fakeDocker(t))
	t.Setenv("FAIL", "yes")
	cleanKeeps(t, cache, folder, "exit status 1")
	t.Setenv("FAIL", "")
	cleanRemoves(t, cache, "container mgmt-node", "container work-node", "network kind", "folder "+folder)
}

func TestASealedEngineThatHasGoneIsNotAsked(t *testing.T) {
	cache := t.TempDir()
	fakeDocker(t)
	socket := filepath.Join(t.TempDir(), "capsize-sealed.1", "docker.sock")
	folder := abandon(t, cache, docker.Engine("unix://"+socket))
	cleanRemoves(t, cache, "folder "+folder)
}

func TestAManagementClusterIsKeptWhileAWorkloadPointsAtIt(t *testing.T) {
	cache := t.TempDir()
	folder := abandon(t, cache, "")
	workload := openWorkload(t, cache, filepath.Join(folder, "kubeconfig"))
	// A run may outlive the `capsize up` that it uses.
	cleanKeeps(t, cache, folder, "is kept until its clusters have gone")
	must(t, workload.Close(false))
	cleanKeeps(t, cache, folder, "is kept until its clusters have gone")

	must(t, takeOver(t, cache, 1)[0].Close(true))
	elsewhere := openWorkload(t, cache, filepath.Join(t.TempDir(), "kubeconfig"))
	must(t, elsewhere.Close(false))
	cleanRemoves(t, cache, "folder "+folder)
}
