package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
)

// wrapped is a provider's own proxy.
type wrapped struct{ capi.ClusterProxy }

func (wrapped) GetKubeconfigPath() string { return "input_test.go" }

func TestTemplatesAndVariablesComeFromClusterctlsRepository(t *testing.T) {
	RegisterTestingT(t)
	dir := t.TempDir()
	write := func(name, content string) clusterctl.Files {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
		return clusterctl.Files{SourcePath: filepath.Join(dir, name), TargetName: name}
	}
	release := func(version string, files ...clusterctl.Files) clusterctl.ProviderVersionSource {
		return clusterctl.ProviderVersionSource{
			Name:  version,
			Type:  clusterctl.URLSource,
			Value: "file://" + write("components.yaml", "").SourcePath,
			Files: files,
		}
	}
	latest := release("v1.10.0",
		write("cluster-template.yaml", "plain"),
		write("cluster-template-ipv6.yaml", "six"),
		write("clusterclass-quick.yaml", "class"),
	)
	config := &clusterctl.E2EConfig{
		Variables: map[string]string{"COUNT": "3"},
		Providers: []clusterctl.ProviderConfig{{
			Name:     "mine",
			Type:     infrastructureType,
			Versions: []clusterctl.ProviderVersionSource{latest, release("v1.9.0")},
		}},
	}
	change := func(data []byte) ([]byte, error) { return append(data, " changed"...), nil }
	path := clusterctl.CreateRepository(t.Context(), clusterctl.CreateRepositoryInput{
		E2EConfig:           config,
		RepositoryFolder:    filepath.Join(dir, "repository"),
		FileTransformations: []clusterctl.RepositoryFileTransformation{change},
	})
	config.Variables = map[string]string{"COUNT": "overridden", "OTHER": "kept"}

	in := ChaosSpecInput{
		E2EConfig:             config,
		ClusterctlConfigPath:  path,
		BootstrapClusterProxy: wrapped{},
		ArtifactFolder:        dir,
		Flavor:                new("ipv6"),
	}
	options, err := in.scenarioOptions()
	Expect(err).NotTo(HaveOccurred())
	Expect(options.Providers[0].Templates).To(HaveKeyWithValue("default", []byte("six changed")))
	Expect(options.Providers[0].Templates).To(HaveKey("clusterclass-quick"))
	Expect(options.Config.Variables).To(HaveKeyWithValue("COUNT", "3"))
	Expect(options.Config.Variables).To(HaveKeyWithValue("OTHER", "kept"))

	in.Flavor = new("ipv5")
	_, err = in.scenarioOptions()
	Expect(err).To(MatchError(ContainSubstring(`the nearest is "cluster-template-ipv6.yaml"`)))
	in.Flavor = nil
	in.InfrastructureProvider = new("mine:v1.9.0")
	_, err = in.scenarioOptions()
	Expect(err).To(MatchError(ContainSubstring(`unknown template "cluster-template.yaml"`)))
}

func TestImportersLinkNoSimulatedProviderOrBackend(t *testing.T) {
	g := NewWithT(t)
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(out)).To(ContainSubstring("capsize/framework"))
	g.Expect(string(out)).NotTo(MatchRegexp(`govmomi|fixtures/vsphere|internal/host\b`))
}
