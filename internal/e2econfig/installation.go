package e2econfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"sigs.k8s.io/yaml"
)

// An Installation is the part of a config that says what to install.
type Installation struct {
	Images    []Image
	Providers []Provider

	// dir is where relative paths start.
	dir string
}

// An Image is one to load from the container engine into the management cluster.
type Image struct {
	Name         string
	LoadBehavior string
}

// A Provider is one with the releases that a config offers.
type Provider struct {
	Name     string
	Type     string
	Versions []Release
	// Files belong to every release.
	Files []File
}

// A Release is one version of a provider.
type Release struct {
	// Name is a version, or a release marker.
	Name string
	// Value is where the manifests are: a URL if Type is "url", and otherwise a kustomization.
	Value        string
	Type         string
	Contract     string
	Replacements []Replacement
	Files        []File
}

// A Replacement edits the manifests. Old is a regular expression.
type Replacement struct {
	Old string
	New string
}

// A File is one that goes in clusterctl's repository, such as a template.
type File struct {
	SourcePath string
	TargetName string
}

// parseInstallation decodes as Cluster API does: it ignores unknown fields, and the case of known ones.
func parseInstallation(path string, data []byte) (Installation, error) {
	installation := Installation{dir: filepath.Dir(path)}
	if err := yaml.Unmarshal(data, &installation); err != nil {
		return Installation{}, fmt.Errorf("reading %s: %w", path, err)
	}
	platform := strings.NewReplacer("{ARCH}", runtime.GOARCH, "{OS}", runtime.GOOS)
	for i, image := range installation.Images {
		installation.Images[i].Name = platform.Replace(image.Name)
	}
	return installation, nil
}

// Resolve returns the place of a file that the config names.
func (in Installation) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(in.dir, path)
}

// AbsentFiles lists the files that the config names and that do not exist, as it names them.
func (in Installation) AbsentFiles() []string {
	var paths []string
	for _, provider := range in.Providers {
		paths = append(paths, sourcePaths(provider.Files)...)
		for _, release := range provider.Versions {
			paths = append(paths, sourcePaths(release.Files)...)
			if !release.IsRemote() {
				paths = append(paths, release.LocalPath())
			}
		}
	}
	return in.absent(paths)
}

// AbsentFilesOf is AbsentFiles for only those that it takes to install one release.
func (in Installation) AbsentFilesOf(provider Provider, release Release) []string {
	paths := provider.MetadataPaths(release)
	if !release.IsRemote() {
		paths = append(paths, release.LocalPath())
	}
	return in.absent(paths)
}

func (in Installation) absent(paths []string) []string {
	var absent []string
	for _, path := range paths {
		if _, err := os.Stat(in.Resolve(path)); err != nil {
			absent = append(absent, path)
		}
	}
	slices.Sort(absent)
	return slices.Compact(absent)
}

func sourcePaths(files []File) []string {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.SourcePath)
	}
	return paths
}

// Latest returns the release to install. It has a marker for a name only if all do.
func (p Provider) Latest() (Release, error) {
	var names []string
	for _, release := range p.Versions {
		names = append(names, release.Name)
	}
	latest := cmp.Or(LatestVersion(names), latestMarker(names))
	if latest == "" {
		const problem = "has no version such as v1.2.3, and no release marker such as {go://example.com/module@v1.2}"
		return Release{}, fmt.Errorf("the provider %s %s", p.Name, problem)
	}
	return p.Versions[slices.Index(names, latest)], nil
}

// LatestVersion returns the highest version, as Cluster API's own suites do, or "" if there is none.
// Release markers such as {go://...} are passed over, since they name old releases for upgrade tests.
func LatestVersion(names []string) string {
	var latest string
	var highest semver.Version
	for _, name := range names {
		version, err := semver.ParseTolerant(name)
		if err != nil {
			continue
		}
		if latest == "" || version.GT(highest) {
			latest = name
			highest = version
		}
	}
	return latest
}

// MetadataPaths lists the files that would be a release's metadata.yaml. The last one wins.
func (p Provider) MetadataPaths(release Release) []string {
	var paths []string
	for _, file := range slices.Concat(p.Files, release.Files) {
		name := cmp.Or(file.TargetName, filepath.Base(file.SourcePath))
		if name == "metadata.yaml" {
			paths = append(paths, file.SourcePath)
		}
	}
	return paths
}

// IsRemote reports whether the manifests have to be downloaded.
func (r Release) IsRemote() bool {
	return strings.HasPrefix(r.Value, "http://") || strings.HasPrefix(r.Value, "https://")
}

// LocalPath returns the path of manifests that are not remote, as the config names it.
func (r Release) LocalPath() string {
	return strings.TrimPrefix(r.Value, "file://")
}
