package docker_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// fakeDocker makes a script the only program on PATH, and returns an address for it.
func fakeDocker(t *testing.T, script string) docker.Engine {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	return docker.Engine("unix://" + filepath.Join(dir, "docker.sock"))
}

func TestRunNamesItsEngine(t *testing.T) {
	engine := fakeDocker(t, `echo "$*"`)
	if got, err := engine.Run(t.Context(), "ps"); got != "--host "+string(engine)+" ps" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestFindPrefersTheEnvironmentToTheContext(t *testing.T) {
	fromEnvironment := fakeDocker(t, "echo from-the-context")
	for host, want := range map[docker.Engine]docker.Engine{fromEnvironment: fromEnvironment, "": "from-the-context"} {
		t.Setenv("DOCKER_HOST", string(host))
		if got, err := docker.Find(t.Context()); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	fakeDocker(t, "exit 1")
	if _, err := docker.Find(t.Context()); err == nil || !strings.Contains(err.Error(), "no Docker engine answers") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyClustersWithExactlyTheNameAreRemoved(t *testing.T) {
	engine := fakeDocker(t, `case "$3 $6" in
		ps*) printf '%s\n' '1 a-node a worker' '2 ab-node ab worker' '3 a-lb a' '4 unnamed' ;;
		'rm 1' | 'rm 3') ;;
		*) exit 1 ;;
		esac`)
	removed, err := engine.RemoveClusters(t.Context(), "a")
	if err != nil || !slices.Equal(removed, []string{"a-node", "a-lb"}) {
		t.Errorf("got %q and %v", removed, err)
	}
}

func TestAContainerThatIsGoneOrGoingIsNoError(t *testing.T) {
	for message, wantErr := range map[string]bool{
		"No such container: 1":                          false,
		"removal of container 1 is already in progress": false,
		"permission denied":                             true,
	} {
		engine := fakeDocker(t, "echo '"+message+"' >&2; exit 1")
		if err := engine.Remove(t.Context(), "1"); (err != nil) != wantErr {
			t.Errorf("%s: got %v", message, err)
		}
	}
}

func TestAContainerThatStaysIsNotListedAsRemoved(t *testing.T) {
	engine := fakeDocker(t, `case "$3 $6" in
		ps*) printf '%s\n' '1 stuck a worker' '2 other a worker' ;;
		'rm 1') exit 1 ;;
		esac`)
	removed, err := engine.RemoveClusters(t.Context(), "a")
	if err == nil || !slices.Equal(removed, []string{"other"}) {
		t.Errorf("got %q and %v", removed, err)
	}
}
