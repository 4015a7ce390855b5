//go:build e2e && linux

package acceptance

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/engine"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestExitsAreListedUnlessAFaultCausedThem(t *testing.T) {
	r := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	r.awaitOutput("ready;")
	env, _, err := engine.Open(t.Context(), filepath.Join(r.dir, "out"), "", func(string) {})
	check(t, err)

	since := time.Now()
	check(t, env.Host.Kill(t.Context(), "bootstrap"))
	r.signal("capi-manager", syscall.SIGKILL)
	r.signal("capd-manager", syscall.SIGSEGV)
	var found []timeline.Crash
	exits := map[string]string{}
	want := map[string]string{"cluster-api": "signal: killed", "infrastructure-docker": "exit status 2"}
	eventually(t, time.Minute, func() error {
		found, err = env.Crashes(t.Context(), since)
		check(t, err)
		for _, crash := range found {
			exits[crash.Component] = crash.Exit
		}
		if len(found) != len(want) || fmt.Sprint(exits) != fmt.Sprint(want) {
			return fmt.Errorf("got %+v", found)
		}
		return nil
	})
	for _, crash := range found {
		t.Log(crash.ID, crash.Exit, crash.Summary)
	}
	check(t, r.cmd.Process.Signal(syscall.SIGINT))
	_ = r.cmd.Wait()
}
