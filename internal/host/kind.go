package host

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/kind"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/capd"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

func (j job) runKind(ctx context.Context) error {
	engine, err := docker.Find(ctx)
	if err != nil {
		return err
	}
	config, err := j.readE2EConfig()
	if err != nil {
		return err
	}
	imageSet, providers, err := j.kindProviders(ctx, engine, config)
	if err != nil {
		return err
	}
	layout := kind.Layout{
		Spec:    j.Spec,
		Dir:     j.dir,
		Journal: j.journal,
		Engine:  engine,
		Images:  imageSet,
		Install: providers,
		Pull:    []string{imageSet.Node},
		Load:    config.Images,
	}
	if slices.Contains(j.Providers, capd.Provider) {
		if err := layout.Images.ChooseMachine(j.Variables); err != nil {
			return err
		}
		layout.Pull = append(layout.Pull, layout.Images.LoadBalancer, cmp.Or(layout.Images.Machine, imageSet.Node))
	}
	simulated, err := j.simulated(layout.Install)
	if err != nil {
		return err
	}
	for _, p := range simulated {
		archive, err := images.WriteManager(j.dir, images.VSphere, j.self)
		if err != nil {
			return err
		}
		layout.Images.Archives[images.VSphere] = archive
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

// readE2EConfig returns what the user's e2e config says to install, if there is one.
func (j job) readE2EConfig() (e2econfig.Installation, error) {
	if j.ConfigPath == "" {
		return e2econfig.Installation{}, nil
	}
	config, err := e2econfig.Load(j.ConfigPath)
	if err != nil {
		return e2econfig.Installation{}, err
	}
	return config.Installation()
}

// offline prefers the images that the user has built, unless CAPSIZE_IMAGES says which.
func (j job) offline() (bool, error) {
	choice := os.Getenv("CAPSIZE_IMAGES")
	if choice == "" {
		return images.Built(j.store), nil
	}
	if err := yamlfile.OneOf("CAPSIZE_IMAGES", choice, "offline", "published"); err != nil {
		return false, err
	}
	return choice == "offline", nil
}

// kindProviders returns the images, and the pinned providers with those of the e2e config beside them
// or in their place.
func (j job) kindProviders(
	ctx context.Context, engine docker.Engine, config e2econfig.Installation,
) (images.Set, []install.Provider, error) {
	offline, err := j.offline()
	if err != nil {
		return images.Set{}, nil, err
	}
	providers, err := j.configuredProviders(ctx, config)
	if err != nil {
		return images.Set{}, nil, err
	}
	if err := j.checkRelease(providers); err != nil {
		return images.Set{}, nil, err
	}
	var programs []assets.Program // A published node image brings its own.
	if offline {
		programs = assets.NodePrograms()
	}
	managers := j.pinnedManagers(providers)
	if err := j.checkBinaries(programs, managers); err != nil {
		return images.Set{}, nil, err
	}
	pinned, err := j.pinnedProviders(ctx, managers)
	if err != nil {
		return images.Set{}, nil, err
	}
	set, err := j.kindImages(ctx, offline, managers)
	if err != nil {
		return images.Set{}, nil, err
	}
	for i, p := range pinned {
		m := managers[i]
		p.Image = images.Manager(m)
		// The user's binary takes the place of the published image.
		if !offline && (p.Binary != "" || j.hasExpired(ctx, engine, m)) {
			archive, err := images.OfManager(ctx, j.store, m)
			if err != nil {
				return images.Set{}, nil, err
			}
			set.Archives[p.Image] = archive
		}
		providers = append(providers, p)
	}
	return set, providers, nil
}

// hasExpired holds for an image that its registry no longer has. Only a staging registry drops old ones.
func (j job) hasExpired(ctx context.Context, engine docker.Engine, m assets.Manager) bool {
	if !strings.Contains(m.Image, "/k8s-staging-") {
		return false
	}
	_, err := engine.Run(ctx, "manifest", "inspect", images.Manager(m))
	if err != nil {
		j.store.Progress(images.Manager(m) + " is not to be had, so it is built from its Go module")
	}
	return err != nil
}

func (j job) kindImages(ctx context.Context, offline bool, managers []assets.Manager) (images.Set, error) {
	if !offline {
		return images.Published(), nil
	}
	j.store.Progress("using the offline images")
	return images.Offline(ctx, j.store, managers)
}

// configuredProviders returns those of the e2e config that are not the pinned ones.
func (j job) configuredProviders(ctx context.Context, config e2econfig.Installation) ([]install.Provider, error) {
	var providers []install.Provider
	for _, configured := range config.Providers {
		release, err := configured.Latest()
		if err != nil {
			return nil, err
		}
		release, err = install.ResolveMarker(ctx, release)
		if err != nil {
			return nil, err
		}
		if install.IsPinnedRelease(release) {
			continue
		}
		p, err := install.Configured(ctx, config, configured, release)
		if err != nil {
			return nil, err
		}
		p.Origin.Source = hostapi.FromConfig
		p.Origin.Path = j.ConfigPath
		providers = append(providers, p)
	}
	return providers, nil
}

// PrepareOffline fetches and builds all that a kind run needs, so that the run needs no network.
func PrepareOffline(ctx context.Context, store *assets.Store, release assets.Release) error {
	if store.Folder != "" {
		warnings, err := assets.CheckFolder(store.Folder, assets.FileNames(assets.NodePrograms(), assets.Managers()))
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			store.Progress("warning: " + warning)
		}
	}
	for _, m := range release.Managers() {
		if _, err := store.Components(ctx, m); err != nil {
			return err
		}
	}
	set, err := images.Offline(ctx, store, release.Managers())
	if err != nil {
		return err
	}
	store.Progress("the node image " + set.Node + " is in " + set.Archives[set.Node])
	return nil
}
