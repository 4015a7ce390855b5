// Package host is the process that holds a management cluster for a runner.
package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/local"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/capd"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// SuperviseCommand is the subcommand of this executable that runs local.Supervise.
const SuperviseCommand = "internal-supervise"

// A Host holds management clusters.
type Host struct {
	// VSphere holds the manifests of the simulated vSphere, whose programs are subcommands of this executable.
	VSphere []byte
}

// A job is one management cluster in the making.
type job struct {
	Host
	hostapi.Spec
	self, dir string
	store     *assets.Store
	ledger    *journal.Management
	send      func(hostapi.Message)
}

// Run holds a management cluster until ctx ends.
func (h Host) Run(ctx context.Context, spec hostapi.Spec, send func(hostapi.Message)) (err error) {
	if spec.Protocol < 1 || spec.Protocol > hostapi.Protocol {
		return fmt.Errorf("the capsize binary speaks protocol %d and its caller %d: install the release that the caller imports", hostapi.Protocol, spec.Protocol)
	}
	j := job{Host: h, Spec: spec, send: send}
	if j.self, err = os.Executable(); err != nil {
		return fmt.Errorf("finding the capsize binary: %w", err)
	}
	if j.store, err = assets.NewStore(spec.Binaries, func(text string) { send(hostapi.Message{Progress: text}) }); err != nil {
		return err
	}
	if j.ledger, j.dir, err = journal.OpenManagement(j.store.Cache, spec.RunID); err != nil {
		return err
	}
	run := j.runLocal
	if spec.Backend == "kind" {
		run = j.runKind
	}
	if err = run(ctx); err == nil && spec.Keep {
		return nil
	}
	if _, settleErr := j.ledger.CleanUp(context.WithoutCancel(ctx)); settleErr != nil {
		err = errors.Join(err, fmt.Errorf("cleaning up, which `capsize clean` will try again: %w", settleErr))
	}
	return err
}

// pinnedManagers returns those that the run needs beside some other providers.
func (j job) pinnedManagers(others []install.Provider) []assets.Manager {
	managers := assets.CoreManagers()
	if slices.Contains(j.Providers, "capd-inmemory") || slices.Contains(j.Providers, capd.Provider) {
		managers = append(managers, assets.CAPD())
	}
	return slices.DeleteFunc(managers, func(m assets.Manager) bool { return replaced(others, m) })
}

// checkBinaries holds the user's folder, if there is one, against what the run will use.
func (j job) checkBinaries(programs []assets.Program, managers []assets.Manager) error {
	if j.Binaries == "" {
		return nil
	}
	warnings, err := assets.CheckFolder(j.Binaries, assets.FileNames(programs, managers))
	for _, warning := range warnings {
		j.store.Progress("warning: " + warning)
	}
	return err
}

func replaced(providers []install.Provider, m assets.Manager) bool {
	return slices.ContainsFunc(providers, func(p install.Provider) bool { return p.Name == m.Provider && p.Type == m.Type })
}

// simulated returns the simulated vSphere, if the run has it. Its CRDs must never take the place of real ones.
func (j job) simulated(others []install.Provider) ([]install.Provider, error) {
	if !slices.Contains(j.Providers, vspheresim.Provider) {
		return nil, nil
	}
	j.Variables["VSPHERE_SIM_DEFECT"] = j.Defect
	p := install.NewProvider(vspheresim.Provider, "InfrastructureProvider", "v0.1.0", "")
	p.Binary, p.Components = j.self, j.VSphere
	p.Origin.Source = hostapi.FromCapsize
	standIns := p.CRDs()
	for _, other := range others {
		for _, name := range other.CRDs() {
			if slices.Contains(standIns, name) {
				return nil, fmt.Errorf("%s has the real CRD %s, so %s cannot be installed beside it", other.Component, name, vspheresim.Provider)
			}
		}
	}
	return []install.Provider{p}, nil
}

func (j job) runLocal(ctx context.Context) error {
	var providers []install.Provider
	for _, m := range j.Managers {
		p, err := install.Own(m)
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
	managers := j.pinnedManagers(providers)
	if err := j.checkBinaries(assets.LocalPrograms(), managers); err != nil {
		return err
	}
	for _, m := range managers {
		p, err := install.Pinned(ctx, j.store, m)
		if err != nil {
			return err
		}
		if p.Binary, err = j.store.Path(ctx, m.Program); err != nil {
			return err
		}
		providers = append(providers, p)
	}
	return local.Host(ctx, local.Layout{Spec: j.Spec, Dir: j.dir, Install: providers}, j.store, []string{j.self, SuperviseCommand}, j.send)
}
