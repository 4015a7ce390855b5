package host

import (
	"context"
	"os"
	"slices"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/kind"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/capd"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

func (j job) runKind(ctx context.Context) (err error) {
	layout := kind.Layout{Spec: j.Spec, Dir: j.dir, Ledger: j.ledger}
	if layout.Engine, err = docker.Find(ctx); err != nil {
		return err
	}
	config, err := install.ReadE2EConfig(j.ConfigPath)
	if err != nil {
		return err
	}
	if layout.Images, layout.Install, err = j.kindProviders(ctx, config); err != nil {
		return err
	}
	layout.Pull, layout.Load = []string{layout.Images.Node}, config.Images
	if slices.Contains(j.Providers, capd.Provider) {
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
			layout.Load = append(layout.Load, install.Image{Name: p.Image})
		}
	}
	return kind.Host(ctx, layout, j.send)
}

// offline prefers the images that the user has built, unless CAPSIZE_IMAGES says which.
func (j job) offline() (bool, error) {
	choice := os.Getenv("CAPSIZE_IMAGES")
	if choice == "" {
		return images.Built(j.store), nil
	}
	return choice == "offline", yamlfile.OneOf("CAPSIZE_IMAGES", choice, "offline", "published")
}

// kindProviders returns the pinned providers, with those of the e2e config beside them or in their place, and the images.
func (j job) kindProviders(ctx context.Context, config install.E2EConfig) (set images.Set, providers []install.Provider, err error) {
	offline, err := j.offline()
	if err != nil {
		return set, nil, err
	}
	if providers, err = j.configuredProviders(ctx, config); err != nil {
		return set, nil, err
	}
	var programs []assets.Program // A published node image brings its own.
	if offline {
		programs = assets.NodePrograms()
	}
	managers := j.pinnedManagers(providers)
	if err := j.checkBinaries(programs, managers); err != nil {
		return set, nil, err
	}
	set = images.Published()
	if offline {
		j.store.Progress("using the offline images")
		if set, err = images.Offline(ctx, j.store); err != nil {
			return set, nil, err
		}
	}
	for _, m := range managers {
		p, err := install.Pinned(ctx, j.store, m)
		if err != nil {
			return set, nil, err
		}
		p.Image = images.Manager(m)
		// The user's binary takes the place of the published image.
		if p.Binary != "" && !offline {
			if set.Archives[p.Image], err = images.OfManager(ctx, j.store, m); err != nil {
				return set, nil, err
			}
		}
		providers = append(providers, p)
	}
	return set, providers, nil
}

// configuredProviders returns those of the e2e config that are not the pinned ones.
func (j job) configuredProviders(ctx context.Context, config install.E2EConfig) ([]install.Provider, error) {
	var providers []install.Provider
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
		p.Origin.Source, p.Origin.Path = hostapi.FromConfig, j.ConfigPath
		providers = append(providers, p)
	}
	return providers, nil
}

// PrepareOffline fetches and builds all that a kind run needs, so that the run needs no network.
func PrepareOffline(ctx context.Context, store *assets.Store) error {
	if store.Folder != "" {
		warnings, err := assets.CheckFolder(store.Folder, assets.FileNames(assets.NodePrograms(), assets.Managers()))
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			store.Progress("warning: " + warning)
		}
	}
	for _, m := range assets.Managers() {
		if _, err := store.Components(ctx, m); err != nil {
			return err
		}
	}
	_, err := images.Offline(ctx, store)
	return err
}
