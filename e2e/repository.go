package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"go.yaml.in/yaml/v3"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const infrastructureType = "InfrastructureProvider"

// infrastructure finds a provider by NAME or NAME:VERSION, or else the only one, and its latest version.
func infrastructure(config *clusterctl.E2EConfig, wanted string) (provider clusterctl.ProviderConfig, version string, err error) {
	name, version, _ := strings.Cut(wanted, ":")
	providers := map[string]clusterctl.ProviderConfig{}
	for _, p := range config.Providers {
		if p.Type == infrastructureType {
			providers[p.Name] = p
		}
	}
	names := slices.Sorted(maps.Keys(providers))
	if name == "" && len(names) != 1 {
		return provider, "", fmt.Errorf("the e2e config has the infrastructure providers %q; name one in InfrastructureProvider", names)
	}
	if name == "" {
		name = names[0]
	}
	if err := yamlfile.OneOf("infrastructure provider", name, names...); err != nil || version != "" {
		return providers[name], version, err
	}
	var highest semver.Version
	for _, release := range providers[name].Versions {
		if parsed, err := semver.ParseTolerant(release.Name); err == nil && parsed.GTE(highest) {
			version, highest = release.Name, parsed
		}
	}
	return providers[name], version, nil
}

// A repository is one release of a provider, as clusterctl would see it.
type repository struct {
	// files maps names, such as cluster-template.yaml, to paths.
	files     map[string]string
	variables map[string]string
}

// openRepository prefers clusterctl's local repository, since suites change its files and variables as they make it.
func openRepository(clusterctlConfig string, provider clusterctl.ProviderConfig, version string) (repository, error) {
	r := repository{files: map[string]string{}, variables: map[string]string{}}
	files := provider.Files
	for _, release := range provider.Versions {
		if release.Name == version {
			files = slices.Concat(files, release.Files)
		}
	}
	for _, f := range files {
		r.files[cmp.Or(f.TargetName, filepath.Base(f.SourcePath))] = f.SourcePath
	}
	if clusterctlConfig == "" {
		return r, nil
	}
	var config struct {
		Providers []struct{ Name, Type, URL string }
		Variables map[string]yaml.Node `yaml:",inline"`
	}
	data, err := yamlfile.ReadFile(clusterctlConfig)
	if err != nil {
		return r, fmt.Errorf("reading clusterctl's config: %w", err)
	}
	if yaml.Unmarshal(data, &config) != nil {
		return r, fmt.Errorf("%s is not a clusterctl config", clusterctlConfig) // The cause could quote a credential.
	}
	for name, node := range config.Variables {
		if node.Kind == yaml.ScalarNode {
			r.variables[name] = node.Value
		}
	}
	for _, p := range config.Providers {
		if p.Name != provider.Name || p.Type != infrastructureType {
			continue
		}
		// The URL ends in VERSION/components.yaml, where the version may be "latest".
		dir := filepath.Join(strings.TrimPrefix(p.URL, "file://"), "..", "..", version)
		entries, _ := os.ReadDir(dir) // One that is not local leaves the config's own files.
		for _, entry := range entries {
			r.files[entry.Name()] = filepath.Join(dir, entry.Name())
		}
	}
	return r, nil
}

// addTemplates gives a provider each flavor under its own name, and the chosen one as its default.
func (r repository) addTemplates(p *framework.Provider, flavor *string) error {
	chosen := strings.TrimSuffix("cluster-template-"+ptr.Deref(flavor, ""), "-") + ".yaml"
	for name, path := range r.files {
		key := strings.TrimSuffix(name, ".yaml")
		if !strings.HasPrefix(key, "cluster-template") && !strings.HasPrefix(key, runner.ClassPrefix) {
			continue
		}
		data, err := yamlfile.ReadFile(path)
		switch {
		case name == chosen && err != nil:
			return fmt.Errorf("reading the template: %w", err)
		case name == chosen:
			p.Templates[runner.DefaultFlavor] = data
		}
		if key = strings.TrimPrefix(key, "cluster-template-"); err == nil && key != runner.DefaultFlavor {
			p.Templates[key] = data
		}
	}
	if r.files[chosen] == "" && (flavor != nil || len(p.Templates[runner.DefaultFlavor]) == 0) {
		return yamlfile.Unknown("template", chosen, slices.Sorted(maps.Keys(r.files)))
	}
	return nil
}
