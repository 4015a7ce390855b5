package install

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const clusterAPIReleases = "https://github.com/kubernetes-sigs/cluster-api/releases/"

// An Image is one to load from the container engine into the management cluster.
type Image = e2econfig.Image

// IsPinnedRelease holds for the release whose manifests are in the pinned Go module, and need no download.
func IsPinnedRelease(release e2econfig.Release) bool {
	return release.Name == assets.ClusterAPIVersion && strings.HasPrefix(release.Value, clusterAPIReleases)
}

// ResolveMarker returns a release that has a version for a name. A marker for the pinned line of Cluster API
// gives the pinned release, and so needs no network. For any other, the go command asks the module proxy.
func ResolveMarker(ctx context.Context, release e2econfig.Release) (e2econfig.Release, error) {
	marker, isMarker := e2econfig.ParseMarker(release.Name)
	if !isMarker {
		return release, nil
	}
	hasPinnedLine := marker.Minor != "" && marker.Choose([]string{assets.ClusterAPIVersion}) != ""
	if marker.Module == assets.ClusterAPIModule && hasPinnedLine {
		return release.At(assets.ClusterAPIVersion), nil
	}
	list := process.Command(ctx, "go", "list", "-m", "-versions", "-f", `{{join .Versions " "}}`, marker.Module)
	list.Dir = os.TempDir() // The module in the user's own folder has no say in it.
	versions, err := process.Output(list)
	if err != nil {
		return release, fmt.Errorf("resolving %s: %w", release.Name, err)
	}
	version := marker.Choose(strings.Fields(string(versions)))
	if version == "" {
		return release, fmt.Errorf("resolving %s: the module proxy lists no such release", release.Name)
	}
	return release.At(version), nil
}

// CheckConfigured returns a *yamlfile.Missing if installing an e2e config's providers takes variables or files
// that are not there. It stays offline, and so passes over manifests that have to be downloaded.
func CheckConfigured(ctx context.Context, config e2econfig.Installation, variables template.Variables) error {
	var missing yamlfile.Missing
	for _, configured := range config.Providers {
		release, err := configured.Latest()
		if err != nil {
			return err
		}
		absent := config.AbsentFilesOf(configured, release)
		missing.Files = append(missing.Files, absent...)
		if len(absent) > 0 || release.IsRemote() {
			continue
		}
		p, err := Configured(ctx, config, configured, release)
		if err != nil {
			return err
		}
		unset, err := template.Unset(p.Components, variables.Lookup)
		if err != nil {
			return fmt.Errorf("the manifests of %s: %w", p.Component, err)
		}
		missing.Variables = append(missing.Variables, unset...)
	}
	return missing.Err()
}

// Configured reads the manifests and metadata of a release that an e2e config offers.
func Configured(
	ctx context.Context, config e2econfig.Installation, configured e2econfig.Provider, release e2econfig.Release,
) (Provider, error) {
	p := NewProvider(configured.Name, configured.Type, release.Name, release.Contract)
	components, err := readRelease(ctx, config, release)
	if err != nil {
		return Provider{}, fmt.Errorf("reading the manifests of %s: %w", p.Component, err)
	}
	for _, replacement := range release.Replacements {
		old, err := regexp.Compile(replacement.Old)
		if err != nil {
			return Provider{}, fmt.Errorf("a replacement of %s: %w", p.Component, err)
		}
		components = old.ReplaceAll(components, []byte(replacement.New))
	}
	p.Components = components

	for _, path := range configured.MetadataPaths(release) {
		p.Metadata, err = yamlfile.ReadFile(config.Resolve(path))
		if err != nil {
			return Provider{}, fmt.Errorf("reading the metadata of %s: %w", p.Component, err)
		}
	}
	return p, nil
}

func readRelease(ctx context.Context, config e2econfig.Installation, release e2econfig.Release) ([]byte, error) {
	switch {
	case release.Type != "url":
		return assets.Kustomize(config.Resolve(release.Value))
	case release.IsRemote():
		return downloadRelease(ctx, release.Value)
	default:
		return yamlfile.ReadFile(config.Resolve(release.LocalPath()))
	}
}

func downloadRelease(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s gives %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
