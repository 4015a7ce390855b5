package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestAProvidersTypeGivesItsComponentAndRole(t *testing.T) {
	for _, test := range []struct{ name, providerType, component, role string }{
		{"cluster-api", "CoreProvider", "cluster-api", "core"},
		{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "bootstrap"},
		{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "control-plane"},
		{"docker", "InfrastructureProvider", "infrastructure-docker", "docker"},
	} {
		p := NewProvider(test.name, test.providerType, "v1.2.3", "")
		if p.Component != test.component || p.Role != test.role {
			t.Errorf("%s: got %s and %s", test.providerType, p.Component, p.Role)
		}
	}
}

func TestMetadataNamesTheSeriesAndItsContract(t *testing.T) {
	for contract, want := range map[string]string{
		"":        "{major: 1, minor: 2, contract: v1beta2}",
		"v1beta1": "{major: 1, minor: 2, contract: v1beta1}",
	} {
		metadata := NewProvider("mine", "InfrastructureProvider", "v1.2.3", contract).Metadata
		if !strings.Contains(string(metadata), want) {
			t.Errorf("got %s, want %s", metadata, want)
		}
	}
}

func TestAUsersManifestsAreAFileOrAKustomization(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"kustomization.yaml": "resources: [all.yaml]",
		"all.yaml": `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things.example.com
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  region: ${REGION}
`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m := hostapi.Manager{Name: "mine", Type: "InfrastructureProvider", Version: "v1.2.3", Binary: "/bin/mine"}
	for _, manifests := range []string{dir, filepath.Join(dir, "all.yaml")} {
		m.Manifests = manifests
		p, err := FromProfile(m)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.CRDs(); !slices.Equal(got, []string{"things.example.com"}) {
			t.Errorf("%s: got the CRDs %q", manifests, got)
		}
		want := hostapi.Origin{
			Component: "infrastructure-mine",
			Version:   "v1.2.3",
			Source:    hostapi.FromProfile,
			Path:      "/bin/mine",
			Manifests: manifests,
		}
		got := Describe([]Provider{p})
		if !slices.Equal(got.Origins, []hostapi.Origin{want}) || got.Versions[want.Component] != want.Version {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	m.Manifests = filepath.Join(dir, "absent.yaml")
	if _, err := FromProfile(m); !strings.Contains(fmt.Sprint(err), "reading the manifests of infrastructure-mine") {
		t.Errorf("got %v", err)
	}
}
