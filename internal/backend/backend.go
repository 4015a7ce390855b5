// Package backend holds what the backends share.
package backend

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/capsize-e2e/capsize/internal/assets"
)

// A Provider is something to install in a management cluster.
type Provider struct {
	// Role is what faults call its manager, and Component what known issues do.
	Role, Component, Version string
	Binary                   string
	// Components holds its manifests, with clusterctl's variables still in them.
	Components []byte
}

// Pinned fetches Cluster API's own managers.
func Pinned(ctx context.Context, store *assets.Store, managers ...assets.Manager) ([]Provider, error) {
	var providers []Provider
	for _, m := range managers {
		binary, err := store.Path(ctx, m.Program)
		if err != nil {
			return nil, err
		}
		components, err := store.Components(ctx, m)
		if err != nil {
			return nil, fmt.Errorf("reading the manifests of %s: %w", m.Name, err)
		}
		providers = append(providers, Provider{Role: m.Role, Component: m.Component, Version: m.Version(binary), Binary: binary, Components: components})
	}
	return providers, nil
}

// Versions maps the providers' components to their versions.
func Versions(providers []Provider) map[string]string {
	versions := map[string]string{}
	for _, p := range providers {
		versions[p.Component] = p.Version
	}
	return versions
}

// LogPath is where a program of the management cluster logs.
func LogPath(artifacts, namespace, name string) string {
	return filepath.Join(artifacts, "clusters", "bootstrap", "logs", namespace, name+".log")
}
