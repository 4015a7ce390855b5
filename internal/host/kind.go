package host

import (
	"context"
	"os"
	"slices"

	"github.com/capsize-e2e/capsize/internal/assets"
	"github.com/capsize-e2e/capsize/internal/backend"
	"github.com/capsize-e2e/capsize/internal/backend/kind"
	"github.com/capsize-e2e/capsize/internal/docker"
	"github.com/capsize-e2e/capsize/internal/images"
	"github.com/capsize-e2e/capsize/internal/input"
)

func (j job) runKind(ctx context.Context) (err error) {
	layout := kind.Layout{Spec: j.Spec, Dir: j.dir, Ledger: j.ledger}
	if layout.Engine, err = docker.Find(ctx); err != nil {
		return err
	}
	if layout.Images, err = j.images(ctx); err != nil {
		return err
	}
	config, err := backend.ReadE2EConfig(j.ConfigPath)
	if err != nil {
		return err
	}
	if layout.Install, err = j.providers(ctx, config); err != nil {
		return err
	}
	layout.Pull, layout.Load = []string{layout.Images.Node}, config.Images
	if slices.Contains(j.Providers, docker.Provider) {
		layout.Pull = append(layout.Pull, layout.Images.LoadBalancer)
	}
	simulated, err := j.simulated(layout.Install)
	if err != nil {
		return err
	}
	for _, p := range simulated {
		if layout.Images.Archives[images.VSphere], err = images.WriteManager(j.dir, images.VSphere, j.self); err != nil {
			return err
		}
		p.Image = images.VSphere
		layout.Install = append(layout.Install, p)
	}
	for _, p := range layout.Install {
		if layout.Images.Archives[p.Image] != "" {
			layout.Load = append(layout.Load, backend.Image{Name: p.Image})
		}
	}
	return kind.Host(ctx, layout, j.send)
}

// images prefers those that the user has built offline, unless CAPSIZE_IMAGES says which.
func (j job) images(ctx context.Context) (images.Set, error) {
	choice := os.Getenv("CAPSIZE_IMAGES")
	if err := input.OneOf("CAPSIZE_IMAGES", choice, "offline", "published"); err != nil && choice != "" {
		return images.Set{}, err
	}
	if choice == "offline" || choice == "" && images.Built(j.store) {
		j.store.Progress("using the offline images")
		return images.Offline(ctx, j.store)
	}
	return images.Published(), nil
}

// providers returns the pinned providers, with those of the e2e config beside them or in their place.
func (j job) providers(ctx context.Context, config backend.E2EConfig) ([]backend.Provider, error) {
	var providers []backend.Provider
	for _, configured := range config.Providers {
		version, err := configured.Latest()
		if err != nil {
			return nil, err
		}
		if configured.Pinned(version) {
			continue
		}
		p, err := config.Load(ctx, configured, version)
		if err != nil {
			return nil, err
		}
		providers = append(providers, p)
	}
	for _, m := range j.managers() {
		if replaced(providers, m) {
			continue
		}
		p, err := backend.Pinned(ctx, j.store, m)
		if err != nil {
			return nil, err
		}
		p.Image = images.Manager(m)
		providers = append(providers, p)
	}
	return providers, nil
}

// PrepareOffline fetches and builds all that a kind run needs, so that the run needs no network.
func PrepareOffline(ctx context.Context, store *assets.Store) error {
	for _, m := range append(assets.CoreManagers(), assets.CAPD()) {
		if _, err := store.Components(ctx, m); err != nil {
			return err
		}
	}
	_, err := images.Offline(ctx, store)
	return err
}
