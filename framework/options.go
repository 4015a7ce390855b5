package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsize-e2e/capsize/internal/capiversion"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/runner"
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
	// RealCloud gives the Local backend's managers this machine's network, and lets a cluster's endpoint be
	// anywhere. Their webhooks then listen on every interface.
	RealCloud bool
	// ExtraClusters is how many more management clusters the Local backend starts. They take the scenarios that
	// must run alone and those of RunTogether, which then need not wait for the others. The providers' clouds must be
	// simulated.
	ExtraClusters int
	// StorageVersionsOnly has the Local backend serve Cluster API's own kinds in one version each, which spares
	// the conversion of every write. It suits no provider or template that uses an older version.
	StorageVersionsOnly bool
	// Defect switches on a bug in the provider vsphere-sim, to show that a scenario catches it.
	// It can name several, separated by commas.
	Defect string
	// CAPIVersion is the release of Cluster API to run in place of the pinned one, such as "v1.11.5".
	// It is built from its Go module, once.
	CAPIVersion string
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
	// StepProgress, if set, takes over from Progress what each scenario does.
	StepProgress func(provider, scenario, text string)
}

// complete fills in the defaults and refuses what cannot work.
func (o Options) complete() (Options, error) {
	for _, p := range o.Providers {
		if !p.profile().HasTemplate(runner.DefaultFlavor) {
			const advice = "its profile needs templates.default, or a base"
			return o, fmt.Errorf("the provider %s has no default template: %s", p.Name, advice)
		}
	}
	return o.withDefaults()
}

// withDefaults is complete for a run that makes no cluster, and so needs no template.
func (o Options) withDefaults() (Options, error) {
	o.Backend = cmp.Or(o.Backend, Local)
	o.Executable = cmp.Or(o.Executable, "capsize")
	if o.Progress == nil {
		o.Progress = discard
	}
	err := o.validateBackend()
	if err != nil {
		return o, err
	}
	if err := o.validateExtraClusters(); err != nil {
		return o, err
	}
	o.Defect, err = o.canonicalDefect()
	if err != nil {
		return o, err
	}
	o.CAPIVersion, err = o.canonicalRelease()
	if err != nil {
		return o, err
	}
	o.Binaries, err = absoluteIfSet(o.Binaries)
	if err != nil {
		return o, err
	}
	o.Kubeconfig, err = absoluteIfSet(o.Kubeconfig)
	if err != nil {
		return o, err
	}
	o.Artifacts, err = filepath.Abs(cmp.Or(o.Artifacts, "_artifacts"))
	if err != nil {
		return o, fmt.Errorf("finding the artifacts folder: %w", err)
	}
	return o, profile.ValidateIntervals(o.Config.Intervals)
}

// validateBackend refuses an unknown backend, and the options and providers that do not go with a known one.
func (o Options) validateBackend() error {
	if err := o.backend().Validate(); err != nil {
		return err
	}
	switch {
	case len(o.Providers) == 0:
		return errors.New("no provider is given")
	case o.Backend == Existing && o.Kubeconfig == "":
		return errors.New("the existing backend needs a kubeconfig by name; the current context is never used")
	case o.Backend != Existing && o.Kubeconfig != "":
		return fmt.Errorf("a kubeconfig goes with the existing backend, not with %s", o.Backend)
	case o.RealCloud && o.Backend != Local:
		return fmt.Errorf("--real-cloud goes with the local backend; the managers of %s have a route out", o.Backend)
	case o.StorageVersionsOnly && o.Backend != Local:
		return fmt.Errorf("--storage-versions-only goes with the local backend, not with %s", o.Backend)
	case o.Backend == Existing && o.Binaries != "":
		return fmt.Errorf("the existing backend starts no program, so nothing in %s would be used: "+
			"drop --binaries, or unset CAPSIZE_BINARIES", o.Binaries)
	}
	for _, p := range o.Providers {
		if o.RealCloud && p.settings.SimulatedMachines != nil {
			return fmt.Errorf("the machines of %s are simulated, which does not go with --real-cloud", p.Name)
		}
		if !o.canProvide(p) {
			return fmt.Errorf("the %s backend cannot install %s: use the existing backend, "+
				"kind with an e2e config that lists it, or local with managers in its profile", o.Backend, p.Name)
		}
	}
	return nil
}

// canProvide reports whether the management cluster can come to run a provider.
func (o Options) canProvide(p *Provider) bool {
	switch {
	case p.settings.Base != "":
		return true
	case o.Backend == Local:
		return len(p.settings.Managers) > 0
	case o.Backend == Kind:
		return o.Config.path != ""
	default:
		return true // An existing cluster runs it already.
	}
}

// canonicalDefect validates Defect, and returns it as the simulated vSphere writes it.
func (o Options) canonicalDefect() (string, error) {
	if o.Defect == "" {
		return "", nil
	}
	isSimulated := func(p *Provider) bool { return p.settings.Base == vspheresim.Provider }
	if o.Backend == Existing || !slices.ContainsFunc(o.Providers, isSimulated) {
		const format = "a defect needs the provider %s, on a management cluster that this run starts"
		return "", fmt.Errorf(format, vspheresim.Provider)
	}
	defects, err := vspheresim.ParseDefects(o.Defect)
	if err != nil {
		return "", err
	}
	return defects.String(), nil
}

// canonicalRelease validates CAPIVersion, and returns it as Cluster API tags it.
func (o Options) canonicalRelease() (string, error) {
	if o.CAPIVersion == "" {
		return "", nil
	}
	release, err := capiversion.Parse(o.CAPIVersion)
	switch {
	case err != nil:
		return "", err
	case o.Backend == Existing:
		return "", errors.New("an existing cluster runs its own release of Cluster API: drop --capi-version")
	case o.Backend == Kind && capiversion.Contract(release) != kube.CoreVersion:
		const format = "the kind backend installs with a clusterctl that is too new for %s: use the local backend"
		return "", fmt.Errorf(format, release)
	}
	return release, nil
}

// overrides returns what the options lay over every profile.
func (o Options) overrides() profile.Overrides {
	overrides := profile.Overrides{Intervals: o.Config.Intervals, Variables: o.Config.Variables}
	if o.CAPIVersion != "" {
		overrides.CoreVersion = capiversion.Contract(o.CAPIVersion)
	}
	return overrides
}

// absoluteIfSet returns the absolute form of a path, which must exist unless it is empty.
func absoluteIfSet(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (o Options) backend() profile.Backend { return profile.Backend(o.Backend) }

func (o Options) keepsManagementCluster() bool { return o.SkipCleanup && o.Backend == Kind }

// activeProfiles returns those of the providers that work on the backend, and with the release.
func (o Options) activeProfiles() []*profile.Profile {
	var active []*profile.Profile
	for _, p := range o.Providers {
		if p.settings.RunsOn(o.backend()) && p.profile().RunsWith(o.overrides().CoreVersion) {
			active = append(active, p.profile())
		}
	}
	return active
}

func (o Options) reportStep(provider, scenario, text string) {
	if o.StepProgress != nil {
		o.StepProgress(provider, scenario, text)
		return
	}
	o.Progress(provider + " " + scenario + ": " + text)
}
