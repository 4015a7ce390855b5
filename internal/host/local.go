package host

import (
	"context"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/local"
)

func (j job) runLocal(ctx context.Context) error {
	var providers []install.Provider
	for _, m := range j.Managers {
		p, err := install.FromProfile(m)
		if err != nil {
			return err
		}
		providers = append(providers, p)
	}
	simulated, err := j.simulated(providers)
	if err != nil {
		return err
	}
	providers = append(providers, simulated...)

	if err := j.checkRelease(providers); err != nil {
		return err
	}
	managers := j.pinnedManagers(providers)
	if err := j.checkBinaries(assets.LocalPrograms(), managers); err != nil {
		return err
	}
	pinned, err := j.pinnedProviders(ctx, managers)
	if err != nil {
		return err
	}
	for i, p := range pinned {
		p.Binary, err = j.store.Path(ctx, managers[i].Program)
		if err != nil {
			return err
		}
		providers = append(providers, p)
	}
	layout := local.Layout{Spec: j.Spec, Dir: j.dir, Install: providers}
	return local.Host(ctx, layout, j.store, []string{j.self, SuperviseCommand}, j.send)
}
