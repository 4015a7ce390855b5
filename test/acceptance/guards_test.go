//go:build e2e && linux

package acceptance

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host/assets"
)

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
	second.expectOutput("another run is using")
	up := prepare(t, nil, "up", "--kubeconfig-out=out", artifacts).start()
	up.expectExit(3)
	up.expectOutput("another run is using")

	r.terminate()
	saved := r.report()
	core := framework.Manager{Component: "cluster-api", Version: assets.ClusterAPIVersion, Source: "pinned"}
	cutShort := strings.Contains(saved.Error, "of 100000 runs began")
	if !cutShort || len(saved.Results) < 2 || !slices.Contains(saved.Managers, core) {
		t.Errorf("got %+v", saved)
	}
}

func profileWithInventory(command string) string {
	return fmt.Sprintf(`
formatVersion: 1
kind: Profile
name: mine
base: capd-inmemory
inventory: {command: %s}
`, command)
}

func TestSIGTERMDoesNotWaitForACleanUpThatHangs(t *testing.T) {
	t.Parallel()
	// Its own inventory makes the provider one whose machines may be real, and so must be cleaned up.
	files := map[string]string{"profile.yaml": profileWithInventory("[echo, '[]']")}
	r := prepare(t, files, "run", "--provider=profile.yaml", "teardown/clean/plain").start()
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
		"profile.yaml": profileWithInventory("[./list]"),
		"list":         "#!/bin/sh\necho [\nyes '{\"kind\": \"VM\", \"id\": \"1\"},' | head -c 100000000",
	}, "run", "--provider=profile.yaml", "teardown/clean/plain").start()
	r.expectExit(3)
	saved := r.report()
	if !strings.Contains(saved.Error, "over the limit of 16 MiB") || strings.Contains(r.text(), "created Manifest") {
		t.Errorf("got %+v", saved)
	}
}

func TestAManagerThatTheRunDoesNotInstallIsRefused(t *testing.T) {
	r := prepare(t, map[string]string{"capd-manager": ""}, "run", "--provider=vsphere-sim", "--binaries=.").start()
	r.expectExit(3)
	r.expectOutput("holds nothing that this run uses", "capd-manager is not used")
}
