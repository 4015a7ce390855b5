package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Backend is where the management cluster comes from.
type Backend string

// The backends.
const (
	// Local runs etcd, the API server and the controllers as processes.
	Local Backend = "local"
	// Kind runs the controllers as pods in a kind cluster. It needs a Docker engine.
	Kind Backend = "kind"
	// Existing uses the cluster that Options.Kubeconfig names.
	Existing Backend = "existing"
)

func (b Backend) validate() error { return yamlfile.OneOf("backend", b, Local, Kind, Existing) }

// Options describe a run. Only Providers is required.
type Options struct {
	Backend   Backend // Local by default
	Providers []*Provider
	Config    Config
	// Kubeconfig is for Existing alone. No other kubeconfig is ever read.
	Kubeconfig string
	// Artifacts is the folder for logs, dumps and timelines: _artifacts by default.
	// It holds the logs of one management cluster at a time.
	Artifacts string
	// SkipCleanup leaves each scenario's namespace as the verdict found it and, on Kind,
	// the management cluster and its containers, until `capsize clean`.
	SkipCleanup bool
	// With any provider but the built-in ones, these opt in to scenarios whose faults reach
	// beyond their namespace, and to those that may leave real machines behind.
	AllowSharedFaults, AllowStranding bool
	// ForceCleanup lets clean-up strip such a provider's finalizers after a hang, which strands its machines.
	ForceCleanup bool
	// Defect switches on a bug in the provider vsphere-sim, to show that a scenario catches it.
	// It can name several, separated by commas.
	Defect string
	// Binaries names a folder whose programs take the place of the pinned ones.
	// It is an error if the run would use none of them.
	Binaries string
	// Executable is the capsize binary, which holds the management cluster. By default it is found on PATH.
	Executable string
	// NamespaceCreated prepares each new namespace, with an identity's Secret for one. What it makes is no leak.
	NamespaceCreated func(ctx context.Context, namespace string) error
	// Repeat gives the command that runs a scenario again, where `capsize run` would not.
	Repeat func(scenario string) string
	// Progress receives a line at a time, from many goroutines.
	Progress func(string)
}

// complete fills in the defaults and refuses what cannot work.
func (o Options) complete() (Options, error) {
	for _, p := range o.Providers {
		if !p.has(runner.DefaultFlavor) {
			return o, errors.New("the provider " + p.Name + " has no default template: its profile needs templates.default, or a base")
		}
	}
	return o.withDefaults()
}

// withDefaults is complete for a run that makes no cluster, and so needs no template.
func (o Options) withDefaults() (Options, error) {
	o.Backend, o.Executable = cmp.Or(o.Backend, Local), cmp.Or(o.Executable, "capsize")
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	err := o.Backend.validate()
	switch {
	case err != nil:
		return o, err
	case len(o.Providers) == 0:
		return o, errors.New("no provider is given")
	case o.Backend == Existing && o.Kubeconfig == "":
		return o, errors.New("the existing backend needs a kubeconfig by name; the current context is never used")
	case o.Backend != Existing && o.Kubeconfig != "":
		return o, fmt.Errorf("a kubeconfig goes with the existing backend, not with %s", o.Backend)
	case o.Backend == Existing && o.Binaries != "":
		return o, fmt.Errorf("the existing backend starts no program, so nothing in %s would be used: drop --binaries, or unset CAPSIZE_BINARIES", o.Binaries)
	}
	for _, p := range o.Providers {
		if p.base == "" && (o.Backend == Local && len(p.managers) == 0 || o.Backend == Kind && o.Config.path == "") {
			return o, fmt.Errorf("the %s backend cannot install %s: use the existing backend, kind with an e2e config that lists it, or local with managers in its profile", o.Backend, p.Name)
		}
	}
	if o.Defect != "" {
		if o.Backend == Existing || !slices.ContainsFunc(o.Providers, func(p *Provider) bool { return p.base == vspheresim.Provider }) {
			return o, fmt.Errorf("a defect needs the provider %s, on a management cluster that this run starts", vspheresim.Provider)
		}
		defects, err := vspheresim.ParseDefects(o.Defect)
		if err != nil {
			return o, err
		}
		o.Defect = defects.String()
	}
	for _, path := range []*string{&o.Binaries, &o.Kubeconfig} {
		if *path == "" {
			continue
		}
		if _, err = os.Stat(*path); err == nil {
			*path, err = filepath.Abs(*path)
		}
		if err != nil {
			return o, err
		}
	}
	if o.Artifacts, err = filepath.Abs(cmp.Or(o.Artifacts, "_artifacts")); err != nil {
		return o, fmt.Errorf("finding the artifacts folder: %w", err)
	}
	return o, validateIntervals(o.Config.Intervals)
}

// active returns the providers that work on the backend.
func (o Options) active() []*Provider {
	return slices.DeleteFunc(slices.Clone(o.Providers), func(p *Provider) bool { return !p.runsOn(o.Backend) })
}
