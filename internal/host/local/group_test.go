package local

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// startScript runs a shell script as the manager "core".
func startScript(t *testing.T, script string, shortLife time.Duration) *group {
	dir := t.TempDir()
	g := newGroup(t.Context(), redact.New("hunter2hunter2"))
	g.shortLife = shortLife
	g.restartDelay = time.Millisecond
	t.Cleanup(g.stop)
	g.start(program{
		name:    "core",
		log:     filepath.Join(dir, "log"),
		dir:     dir,
		path:    "/bin/sh",
		args:    []string{"-c", script},
		restart: true,
		watched: &crashes.Manager{Name: "capi-controller-manager"},
	})
	return g
}

func awaitCrashes(t *testing.T, g *group, count int) (found []timeline.Crash) {
	t.Helper()
	ctx, cancel := context.WithTimeout(g.ctx, time.Minute)
	defer cancel()
	err := kube.Poll(ctx, 5*time.Millisecond, func(ctx context.Context) (err error) {
		found, err = g.Crashes(ctx, time.Time{})
		if len(found) < count {
			return fmt.Errorf("%d crashes, want %d", len(found), count)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestACrashLoopEndsTheGroupAndStaysReadable(t *testing.T) {
	g := startScript(t, "echo bad password hunter2hunter2; exit 3", time.Hour)
	if err := g.Wait(t.Context()); !strings.Contains(err.Error(), "core died (exit status 3)") {
		t.Errorf("got %v", err)
	}
	found, err := g.Crashes(t.Context(), time.Time{})
	ids := map[string]bool{}
	for _, crash := range found {
		ids[crash.ID] = true
		if crash.Exit != "exit status 3" || crash.Summary != "bad password "+redact.Mark {
			t.Errorf("got %+v", crash)
		}
	}
	if err != nil || len(ids) != loopExits {
		t.Errorf("got %+v and %v", found, err)
	}
}

func TestAManagerThatLivesLongIsAlwaysRestarted(t *testing.T) {
	awaitCrashes(t, startScript(t, "exit 1", 0), 3*loopExits)
}

func TestAKillIsNoCrashAndHidesNoPanic(t *testing.T) {
	g := startScript(t, `echo 'Observed a panic: boom'; exec sleep 600`, time.Hour)
	const kills = loopExits + 1
	for i := range kills {
		awaitCrashes(t, g, i+1)
		if err := g.kill(t.Context(), "core", nil); err != nil {
			t.Fatal(err)
		}
	}
	for _, crash := range awaitCrashes(t, g, kills+1) {
		if crash.Exit != "" || crash.Summary != "panic: boom" {
			t.Errorf("got %+v", crash)
		}
	}
}
