//go:build e2e && linux

package acceptance

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestExitsAreListedUnlessAFaultCausedThem(t *testing.T) {
	r := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	r.awaitOutput("ready;")
	env, _, err := runner.Open(t.Context(), r.kubeconfig(), "", func(string) {})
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
		if len(found) != len(want) || !maps.Equal(exits, want) {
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

// CAPD's in-memory backend writes to a DevCluster's annotations without making the map.
func TestVerdictsBlameARealPanicOnItsOwnScenario(t *testing.T) {
	t.Parallel()
	template := readFile(t, "../../fixtures/templates/capd-inmemory.yaml")
	annotations := regexp.MustCompile(`(?m)^  annotations:\n(    .*\n)+`)
	files := testdata(t, "panics.yaml")
	files["bare.yaml"] = annotations.ReplaceAllString(template, "")
	files["mine.yaml"] = `
formatVersion: 1
kind: Profile
name: mine
base: capd-inmemory
templates: {bare: bare.yaml}
`
	r := prepare(t, files,
		"run", "--provider=mine.yaml", "panics.yaml", "teardown/while-provisioning/machine-created").start()
	r.expectExit(1)
	const want = "nil map, in inmemory.(*ClusterBackendReconciler).ReconcileNormal"
	if result := r.result("test/panics"); !strings.Contains(result.Reason, want) {
		t.Error(report.Details(result))
	}
	if result := r.result("teardown/while-provisioning/machine-created"); result.Verdict != framework.Pass {
		t.Error(report.Details(result))
	}
}
