package local

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestATakenWebhookPortIsMovedByItsFlagOrElseNeedsANetwork(t *testing.T) {
	for help, want := range map[string]string{
		clusterAPIHelp:  "<nil>",
		kubebuilderHelp: "mine needs a network of its own, since its port 9443 is taken",
	} {
		c := newTestCluster(t)
		c.claimed = []int{9443}
		p := scriptedManager(t, help, hostapi.ManagerFlags{})
		_, err := c.addManagers(t.Context(), p, parse(t, managerDeployment), true)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if err == nil && slices.Contains(c.managers[0].args, "--webhook-port=9443") {
			t.Errorf("it was not moved: %q", c.managers[0].args)
		}
	}
}

func TestOfTwoHealthFlagsTheManifestsOwnIsUsed(t *testing.T) {
	const help = "  --health-addr string\n  --health-probe-bind-address string\n"
	for _, flag := range []string{"--health-addr", "--health-probe-bind-address"} {
		if got := flagsInHelp(help, []string{flag + "=:8081"}).Health; got != flag {
			t.Errorf("got %s, want %s", got, flag)
		}
	}
}

func TestTheLikelyCauseComesFromTheLog(t *testing.T) {
	for log, want := range map[string]string{
		"listen tcp :8080: bind: address already in use":                    "ownNetwork",
		"unknown flag: --feature-gates":                                     "lacks a flag",
		`no matches for kind "Image" in version "openstack.k-orc.cloud/v1"`: "needs a CRD",
		"open /etc/capv/credentials.yaml: no such file or directory":        "reads a file",
		"dial tcp: lookup api.example.com on [::1]:53: connection refused":  "no route out",
		"env var DIGITALOCEAN_ACCESS_TOKEN is required":                     "lacks a variable",
	} {
		if got := likelyCause(log); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", log, got, want)
		}
	}
	if got := likelyCause("panic: index out of range"); got != "" {
		t.Errorf("got the guess %q", got)
	}
}
