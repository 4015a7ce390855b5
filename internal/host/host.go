// Package host is the process that holds a management cluster for a runner.
package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/install"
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
	// self is this executable, and dir the run's private folder.
	self, dir string
	store     *assets.Store
	journal   *journal.Management
	send      func(hostapi.Message)
}

// Run holds a management cluster until ctx ends.
func (h Host) Run(ctx context.Context, spec hostapi.Spec, send func(hostapi.Message)) error {
	if spec.Protocol < 1 || spec.Protocol > hostapi.Protocol {
		return fmt.Errorf("the capsize binary speaks protocol %d and its caller %d: "+
			"install the release that the caller imports", hostapi.Protocol, spec.Protocol)
	}
	j, err := h.newJob(spec, send)
	if err != nil {
		return err
	}
	run := j.runLocal
	if spec.Backend == "kind" {
		run = j.runKind
	}
	runErr := run(ctx)
	if runErr == nil && spec.Keep {
		return nil
	}
	if _, err := j.journal.CleanUp(context.WithoutCancel(ctx)); err != nil {
		return errors.Join(runErr, fmt.Errorf("cleaning up, which `capsize clean` will try again: %w", err))
	}
	return runErr
}

func (h Host) newJob(spec hostapi.Spec, send func(hostapi.Message)) (job, error) {
	self, err := executable()
	if err != nil {
		return job{}, err
	}
	store, err := assets.NewStore(spec.Binaries, func(text string) { send(hostapi.Message{Progress: text}) })
	if err != nil {
		return job{}, err
	}
	management, dir, err := journal.OpenManagement(store.Cache, spec.RunID)
	if err != nil {
		return job{}, err
	}
	return job{Host: h, Spec: spec, self: self, dir: dir, store: store, journal: management, send: send}, nil
}

func executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding the capsize binary: %w", err)
	}
	return self, nil
}

// pinnedManagers returns those that the run needs beside some other providers.
func (j job) pinnedManagers(others []install.Provider) []assets.Manager {
	release := assets.Release(j.CAPIVersion)
	managers := release.CoreManagers()
	if slices.Contains(j.Providers, "capd-inmemory") || slices.Contains(j.Providers, capd.Provider) {
		managers = append(managers, release.CAPD())
	}
	return slices.DeleteFunc(managers, func(m assets.Manager) bool { return replaced(others, m) })
}

// pinnedProviders reads the managers' manifests. It comes before any build, so that a release which cannot be
// had is refused at once.
func (j job) pinnedProviders(ctx context.Context, managers []assets.Manager) ([]install.Provider, error) {
	var providers []install.Provider
	for _, m := range managers {
		p, err := install.Pinned(ctx, j.store, m)
		if err != nil {
			return nil, err
		}
		providers = append(providers, p)
	}
	return providers, nil
}

// checkRelease refuses a release that was asked for and that another core provider would take the place of.
func (j job) checkRelease(others []install.Provider) error {
	core := assets.Release(j.CAPIVersion).CoreManagers()[0]
	if j.CAPIVersion != "" && replaced(others, core) {
		return fmt.Errorf("%s of Cluster API would not run, since the profile or the e2e config has a core provider "+
			"of its own; take out one of the two", j.CAPIVersion)
	}
	return nil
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
	return slices.ContainsFunc(providers, func(p install.Provider) bool {
		return p.Name == m.Provider && p.Type == m.Type
	})
}

// simulated returns the simulated vSphere, if the run has it. Its CRDs must never take the place of real ones.
func (j job) simulated(others []install.Provider) ([]install.Provider, error) {
	if !slices.Contains(j.Providers, vspheresim.Provider) {
		return nil, nil
	}
	j.Variables["VSPHERE_SIM_DEFECT"] = j.Defect
	p := install.NewProvider(vspheresim.Provider, "InfrastructureProvider", "v0.1.0", "")
	p.Binary = j.self
	p.Components = j.VSphere
	p.Origin.Source = hostapi.FromCapsize
	next := p
	next.Components = bytes.ReplaceAll(j.VSphere, []byte("--release=1"), []byte("--release=2"))
	p.Next = &next
	simulatedCRDs := p.CRDs()
	for _, other := range others {
		for _, name := range other.CRDs() {
			if slices.Contains(simulatedCRDs, name) {
				return nil, fmt.Errorf("%s has the real CRD %s, so %s cannot be installed beside it",
					other.Component, name, vspheresim.Provider)
			}
		}
	}
	return []install.Provider{p}, nil
}
