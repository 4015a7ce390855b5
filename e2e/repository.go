package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const infrastructureType = "InfrastructureProvider"

// infrastructure finds a provider by NAME or NAME:VERSION, or else the only one. The latest version is the default.
func infrastructure(config *clusterctl.E2EConfig, wanted string) (clusterctl.ProviderConfig, string, error) {
	providers := map[string]clusterctl.ProviderConfig{}
	for _, p := range config.Providers {
		if p.Type == infrastructureType {
			providers[p.Name] = p
		}
	}
	names := slices.Sorted(maps.Keys(providers))

	name, version, _ := strings.Cut(wanted, ":")
	if name == "" && len(names) != 1 {
		const format = "the e2e config has the infrastructure providers %q; name one in InfrastructureProvider"
		return clusterctl.ProviderConfig{}, "", fmt.Errorf(format, names)
	}
	if name == "" {
		name = names[0]
	}
	if err := yamlfile.OneOf("infrastructure provider", name, names...); err != nil {
		return clusterctl.ProviderConfig{}, "", err
	}
	provider := providers[name]
	if version != "" {
		return provider, version, nil
	}
	var versions []string
	for _, release := range provider.Versions {
		versions = append(versions, release.Name)
	}
	return provider, e2econfig.LatestVersion(versions), nil
}

// A repository is one release of a provider, as clusterctl would see it.
type repository struct {
	// files maps names, such as cluster-template.yaml, to paths.
	files     map[string]string
	variables map[string]string
}

// clusterctlConfig is the part of clusterctl's config file that leads to templates and variables.
type clusterctlConfig struct {
	Providers []struct{ Name, Type, URL string }
	Variables map[string]yaml.Node `yaml:",inline"`
}

func (c clusterctlConfig) variables() map[string]string {
	variables := map[string]string{}
	for name, node := range c.Variables {
		if node.Kind == yaml.ScalarNode {
			variables[name] = node.Value
		}
	}
	return variables
}

// openRepository prefers clusterctl's local repository, since suites change its files and variables as they make it.
func openRepository(configPath string, provider clusterctl.ProviderConfig, version string) (repository, error) {
	r := repository{files: configuredFiles(provider, version), variables: map[string]string{}}
	if configPath == "" {
		return r, nil
	}
	config, err := readClusterctlConfig(configPath)
	if err != nil {
		return repository{}, err
	}
	r.variables = config.variables()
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

// configuredFiles maps the names of the files that the e2e config gives a release to their paths.
func configuredFiles(provider clusterctl.ProviderConfig, version string) map[string]string {
	files := provider.Files
	for _, release := range provider.Versions {
		if release.Name == version {
			files = slices.Concat(files, release.Files)
		}
	}
	paths := map[string]string{}
	for _, file := range files {
		name := cmp.Or(file.TargetName, filepath.Base(file.SourcePath))
		paths[name] = file.SourcePath
	}
	return paths
}

func readClusterctlConfig(path string) (clusterctlConfig, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return clusterctlConfig{}, fmt.Errorf("reading clusterctl's config: %w", err)
	}
	var config clusterctlConfig
	if yaml.Unmarshal(data, &config) != nil {
		// The cause is left out, since it could quote a credential.
		return clusterctlConfig{}, fmt.Errorf("%s is not a clusterctl config", path)
	}
	return config, nil
}

// addTemplates gives a provider each flavor under its own name, and the chosen one as its default.
func (r repository) addTemplates(p *framework.Provider, flavor *string) error {
	for name, path := range r.files {
		key, isTemplate := templateKey(name)
		if !isTemplate || key == runner.DefaultFlavor {
			continue
		}
		// A suite may not have generated the flavors that it does not use.
		if data, err := yamlfile.ReadFile(path); err == nil {
			p.Templates[key] = data
		}
	}

	chosen := strings.TrimSuffix("cluster-template-"+ptr.Deref(flavor, ""), "-") + ".yaml"
	path, found := r.files[chosen]
	if !found {
		profileHasDefault := len(p.Templates[runner.DefaultFlavor]) > 0
		if flavor == nil && profileHasDefault {
			return nil
		}
		return yamlfile.Unknown("template", chosen, slices.Sorted(maps.Keys(r.files)))
	}
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return fmt.Errorf("reading the template: %w", err)
	}
	p.Templates[runner.DefaultFlavor] = data
	return nil
}

// templateKey returns a file's key in a provider's templates, if it is a cluster template or a ClusterClass.
func templateKey(fileName string) (key string, isTemplate bool) {
	name := strings.TrimSuffix(fileName, ".yaml")
	isTemplate = strings.HasPrefix(name, "cluster-template") || strings.HasPrefix(name, runner.ClassPrefix)
	return strings.TrimPrefix(name, "cluster-template-"), isTemplate
}
