package local

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

const (
	clusterAPIHelp = `printf '  --%s string\n' diagnostics-address health-addr webhook-cert-dir webhook-port`
	// Go's own flag package uses one dash and standard error.
	kubebuilderHelp = `printf '  -health-probe-bind-address a\n  -metrics-bind-address a\n' >&2; exit 2`
)

// scriptedManager returns a user's provider whose manager is a shell script.
func scriptedManager(t *testing.T, script string, flags hostapi.ManagerFlags) install.Provider {
	t.Helper()
	dir := t.TempDir()
	binary := filepath.Join(dir, "manager")
	if err := os.WriteFile(binary, []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return install.Provider{Role: "mine", Binary: binary, Own: &hostapi.Manager{Dir: dir, Flags: flags}}
}

func TestFlagNamesComeFromTheProfileAndThenFromTheHelp(t *testing.T) {
	type flags = hostapi.ManagerFlags
	for name, test := range map[string]struct {
		script      string
		named, want flags
	}{
		"Cluster API's help": {
			script: clusterAPIHelp,
			want: flags{
				Health:         "--health-addr",
				Metrics:        "--diagnostics-address",
				WebhookPort:    "--webhook-port",
				WebhookCertDir: "--webhook-cert-dir",
			},
		},
		"Kubebuilder's help": {
			script: kubebuilderHelp,
			want:   flags{Health: "--health-probe-bind-address", Metrics: "--metrics-bind-address"},
		},
		"the profile wins": {
			script: kubebuilderHelp,
			named:  flags{Health: "--probe", WebhookPort: "--port"},
			want:   flags{Health: "--probe", Metrics: "--metrics-bind-address", WebhookPort: "--port"},
		},
		"the profile alone":      {script: "exit 1", named: flags{Health: "--probe"}, want: flags{Health: "--probe"}},
		"help with none of them": {script: "echo '  --verbose  say more'"},
	} {
		got, err := flagNames(t.Context(), scriptedManager(t, test.script, test.named), nil)
		if err != nil || got != test.want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAManagerWithAllItsFlagsNamedIsNotAskedForHelp(t *testing.T) {
	named := hostapi.ManagerFlags{Health: "--a", Metrics: "--b", WebhookPort: "--c", WebhookCertDir: "--d"}
	p := scriptedManager(t, ": >asked", named)
	if got, err := flagNames(t.Context(), p, nil); err != nil || got != named {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := os.Stat(filepath.Join(p.Own.Dir, "asked")); err == nil {
		t.Error("it was run")
	}
}

func TestAManagerWithNoHelpAndNoNamedFlagsIsRefused(t *testing.T) {
	absent := scriptedManager(t, "", hostapi.ManagerFlags{})
	absent.Binary += "-absent"
	for want, p := range map[string]install.Provider{
		"manager --help printed nothing;":       scriptedManager(t, "echo", hostapi.ManagerFlags{}),
		"--help printed nothing: exit status 3": scriptedManager(t, "exit 3", hostapi.ManagerFlags{}),
		"no such file or directory":             absent,
	} {
		_, err := newTestCluster(t).addManagers(t.Context(), p, parse(t, managerDeployment), true)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "`flags` in the profile") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

const managerDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: mine-controller, namespace: mine-system}
spec:
  template:
    spec:
      containers:
        - name: sidecar
        - name: manager
          command: [/manager, --leader-elect]
          args: [--v=2, "--diagnostics-address=:8443"]
          ports: [{name: webhook-server}]
`

func parse(t *testing.T, manifests string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := kube.Parse([]byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func TestAManagerRunsWithTheFlagsThatWereNamed(t *testing.T) {
	named := hostapi.ManagerFlags{
		Health:         "--probe",
		Metrics:        "--stats",
		WebhookPort:    "--port",
		WebhookCertDir: "--certs",
		LeaderElect:    "--elect",
	}
	p := scriptedManager(t, "", named)
	p.Own.Args = []string{"--mine"}
	c := newTestCluster(t)
	if _, err := c.addManagers(t.Context(), p, parse(t, managerDeployment), true); err != nil {
		t.Fatal(err)
	}
	m := c.managers[0]
	want := []string{
		"--v=2", "--diagnostics-address=0", "--elect=false", "--stats=0",
		fmt.Sprint("--probe=", m.address(c.claimed[0])), fmt.Sprint("--port=", c.claimed[1]),
		"--certs=" + m.root + defaultCertDir, "--mine",
	}
	if !slices.Equal(m.args, want) {
		t.Errorf("got %q, want %q", m.args, want)
	}
}

func newTestCluster(t *testing.T) *cluster {
	t.Helper()
	authority, err := pki.NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	return &cluster{layout: Layout{Dir: t.TempDir()}, authority: authority, ports: &ports{}}
}
