package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// An E2EConfig is the part of a Cluster API e2e config that says what to install.
type E2EConfig struct {
	Images    []Image
	Providers []ConfiguredProvider
	dir       string
}

// An Image is one to load from the engine into the management cluster.
type Image struct{ Name, LoadBehavior string }

// A ConfiguredProvider is a provider with the versions that a config offers.
type ConfiguredProvider struct {
	Name, Type string
	Versions   []release
	Files      []file
}

type release struct {
	Name, Value, Type, Contract string
	Replacements                []struct{ Old, New string }
	Files                       []file
}

type file struct{ SourcePath, TargetName string }

// ReadE2EConfig reads a config. With no path it returns an empty one.
func ReadE2EConfig(path string) (E2EConfig, error) {
	config := E2EConfig{dir: filepath.Dir(path)}
	if path == "" {
		return config, nil
	}
	data, err := yamlfile.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, &config)
	}
	if err != nil {
		return config, fmt.Errorf("reading %s: %w", path, err)
	}
	for i, image := range config.Images {
		config.Images[i].Name = strings.NewReplacer("{ARCH}", runtime.GOARCH, "{OS}", runtime.GOOS).Replace(image.Name)
	}
	return config, nil
}

// Latest returns the version to install: the highest, as in Cluster API's own suites.
// Release markers such as {go://...} are passed over, since they name old releases for upgrade tests.
func (p ConfiguredProvider) Latest() (string, error) {
	var latest string
	var highest semver.Version
	for _, r := range p.Versions {
		if version, err := semver.ParseTolerant(r.Name); err == nil && (latest == "" || version.GT(highest)) {
			latest, highest = r.Name, version
		}
	}
	if latest == "" {
		return "", fmt.Errorf("the provider %s has no version with a plain name such as v1.2.3; release markers are not resolved", p.Name)
	}
	return latest, nil
}

func (p ConfiguredProvider) release(version string) release {
	return p.Versions[slices.IndexFunc(p.Versions, func(r release) bool { return r.Name == version })]
}

// Pinned holds for the release whose manifests are in the pinned Go module, and need no download.
func (p ConfiguredProvider) Pinned(version string) bool {
	return version == assets.ClusterAPIVersion && strings.HasPrefix(p.release(version).Value, "https://github.com/kubernetes-sigs/cluster-api/releases/")
}

// Needs returns an *yamlfile.Missing if installing the providers takes variables or files that are not there.
// It stays offline, and so passes over manifests that have to be downloaded.
func (c E2EConfig) Needs(ctx context.Context, lookup func(string) (string, bool)) error {
	var missing yamlfile.Missing
	for _, configured := range c.Providers {
		version, err := configured.Latest()
		if err != nil {
			return err
		}
		r := configured.release(version)
		configured.Versions = []release{r}
		configured.Versions[0].Files = slices.DeleteFunc(slices.Concat(configured.Files, r.Files), func(f file) bool { return !f.isMetadata() })
		configured.Files = nil
		absent := E2EConfig{dir: c.dir, Providers: []ConfiguredProvider{configured}}.AbsentFiles()
		if missing.Files = append(missing.Files, absent...); len(absent) > 0 || remote(r.Value) {
			continue
		}
		p, err := c.Load(ctx, configured, version)
		if err != nil {
			return err
		}
		unset, err := template.Unset(p.Components, lookup)
		if missing.Variables = append(missing.Variables, unset...); err != nil {
			return fmt.Errorf("the manifests of %s: %w", p.Component, err)
		}
	}
	return missing.Err()
}

func (f file) isMetadata() bool {
	return cmp.Or(f.TargetName, filepath.Base(f.SourcePath)) == "metadata.yaml"
}

// Load reads the manifests and metadata of a provider's version.
func (c E2EConfig) Load(ctx context.Context, configured ConfiguredProvider, version string) (p Provider, err error) {
	r := configured.release(version)
	p = NewProvider(configured.Name, configured.Type, version, r.Contract)
	if p.Components, err = c.source(ctx, r); err != nil {
		return p, fmt.Errorf("reading the manifests of %s: %w", p.Component, err)
	}
	for _, replacement := range r.Replacements {
		old, err := regexp.Compile(replacement.Old)
		if err != nil {
			return p, fmt.Errorf("a replacement of %s: %w", p.Component, err)
		}
		p.Components = old.ReplaceAll(p.Components, []byte(replacement.New))
	}
	for _, f := range slices.Concat(configured.Files, r.Files) {
		if f.isMetadata() {
			if p.Metadata, err = yamlfile.ReadFile(c.resolve(f.SourcePath)); err != nil {
				return p, fmt.Errorf("reading the metadata of %s: %w", p.Component, err)
			}
		}
	}
	return p, nil
}

// AbsentFiles lists the files that the config names and that do not exist, as it names them.
func (c E2EConfig) AbsentFiles() []string {
	var paths []string
	for _, p := range c.Providers {
		files := slices.Clone(p.Files)
		for _, r := range p.Versions {
			if files = append(files, r.Files...); !remote(r.Value) {
				paths = append(paths, strings.TrimPrefix(r.Value, "file://"))
			}
		}
		for _, f := range files {
			paths = append(paths, f.SourcePath)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { _, err := os.Stat(c.resolve(path)); return err == nil })
}

func remote(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

func (c E2EConfig) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.dir, path)
}

func (c E2EConfig) source(ctx context.Context, r release) ([]byte, error) {
	if r.Type != "url" {
		return assets.Kustomize(c.resolve(r.Value))
	}
	if !remote(r.Value) {
		return yamlfile.ReadFile(c.resolve(strings.TrimPrefix(r.Value, "file://")))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Value, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(r.Value + " gives " + response.Status)
	}
	return io.ReadAll(response.Body)
}
