//go:build e2e && linux

package acceptance

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host/assets"
)

// terminate sends SIGTERM. The limit is loose, since a run that ignores it goes on for minutes.
func (r *invocation) terminate() {
	r.Helper()
	check(r.T, r.cmd.Process.Signal(syscall.SIGTERM))
	kill := time.AfterFunc(20*time.Second, func() { _ = r.cmd.Process.Kill() })
	defer kill.Stop()
	r.expectExit(3)
}

func TestALongRunHoldsItsFolderAndEndsOnSIGTERM(t *testing.T) {
	t.Parallel()
	r := prepare(t, nil, "run", "teardown/clean/plain", "--repeat=100000", "--parallel=2").start()
	r.awaitOutput("created Manifest")
	if saved := r.report(); !strings.Contains(saved.Error, "has not finished") {
		t.Errorf("meanwhile the report is %+v", saved)
	}
	artifacts := "--artifacts=" + filepath.Join(r.dir, "_artifacts")
	second := prepare(t, nil, "run", artifacts).start()
	second.expectExit(2)
	expectOutput(second, "another run is using")
	up := prepare(t, nil, "up", "--kubeconfig-out=out", artifacts).start()
	up.expectExit(3)
	expectOutput(up, "another run is using")

	r.terminate()
	saved := r.report()
	core := framework.Manager{Component: "cluster-api", Version: assets.ClusterAPIVersion, Source: "pinned"}
	if !strings.Contains(saved.Error, "of 100000 runs began") || len(saved.Results) < 2 || !slices.Contains(saved.Managers, core) {
		t.Errorf("got %+v", saved)
	}
}

func TestSIGTERMDoesNotWaitForACleanUpThatHangs(t *testing.T) {
	t.Parallel()
	r := prepare(t, map[string]string{
		// Its own inventory makes the provider one whose machines may be real, and so must be cleaned up.
		"profile.yaml": "{formatVersion: 1, kind: Profile, name: mine, base: capd-inmemory, inventory: {command: [echo, '[]']}}",
	}, "run", "--provider=profile.yaml", "teardown/clean/plain").start()
	r.awaitOutput("created Manifest")
	processes := r.descendants()
	r.signal("capi-manager", syscall.SIGSTOP)
	r.terminate()
	if saved := r.report(); !strings.Contains(saved.Error, "capsize clean") || len(saved.Results) != 1 {
		t.Errorf("got %+v", saved)
	}
	r.expectGone(processes)
}

func TestAHugeInventoryIsRefusedBeforeAnyScenario(t *testing.T) {
	t.Parallel()
	r := prepare(t, map[string]string{
		"profile.yaml": "{formatVersion: 1, kind: Profile, name: mine, base: capd-inmemory, inventory: {command: [./list]}}",
		"list":         "#!/bin/sh\necho [\nyes '{\"kind\": \"VM\", \"id\": \"1\"},' | head -c 100000000",
	}, "run", "--provider=profile.yaml", "teardown/clean/plain").start()
	r.expectExit(3)
	if saved := r.report(); !strings.Contains(saved.Error, "over the limit of 16 MiB") || strings.Contains(r.text(), "created Manifest") {
		t.Errorf("got %+v", saved)
	}
}

func TestAManagerThatTheRunDoesNotInstallIsRefused(t *testing.T) {
	r := prepare(t, map[string]string{"capd-manager": ""}, "run", "--provider=vsphere-sim", "--binaries=.").start()
	r.expectExit(3)
	expectOutput(r, "holds nothing that this run uses", "capd-manager is not used")
}
