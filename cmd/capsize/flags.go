package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/validate"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const capiVersionUsage = "the `release` of Cluster API to build and run, from v1.10.0 on " +
	"(default " + assets.ClusterAPIVersion + ")"

// environmentFlags are the flags that say what to run on.
type environmentFlags struct {
	options   framework.Options
	providers []string
	config    string
}

func (f *environmentFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.options.Backend), "backend", string(framework.Local),
		"where the management cluster comes from: local, kind or existing")
	flags.StringArrayVar(&f.providers, "provider", nil,
		"a built-in provider's `name`, or a profile's file; may be repeated "+
			"(default capd-inmemory; on kind, capd-docker)")
	flags.StringVar(&f.config, "config", "",
		"an e2e config `file` in Cluster API's format, for intervals and variables")
	flags.StringVar(&f.options.Kubeconfig, "kubeconfig", "",
		"the kubeconfig `file` of an existing management cluster")
	flags.StringVar(&f.options.Artifacts, "artifacts", "_artifacts",
		"the `folder` for reports and logs")
	flags.BoolVar(&f.options.AllowSharedFaults, "allow-shared-faults", false,
		"with your own provider, run scenarios whose faults reach beyond their namespace")
	flags.BoolVar(&f.options.AllowStranding, "allow-stranding", false,
		"with your own provider, run scenarios that may leave real machines behind")
	flags.BoolVar(&f.options.RealCloud, "real-cloud", false,
		"on the local backend, give the managers a route out, and let endpoints be off loopback")
	flags.BoolVar(&f.options.StorageVersionsOnly, "storage-versions-only", false,
		"on the local backend, save time by serving Cluster API's own kinds in one version each")
	flags.StringVar(&f.options.Defect, "defect", "",
		"switch on the bug with this `name` in vsphere-sim; separate several with commas")
	flags.StringVar(&f.options.CAPIVersion, "capi-version", "", capiVersionUsage)
	flags.StringVar(&f.options.Binaries, "binaries", os.Getenv("CAPSIZE_BINARIES"),
		"a `folder` of programs to use in place of the pinned ones")
}

// load reads the files that the flags name.
func (f *environmentFlags) load(cmd *cobra.Command) (framework.Options, error) {
	options := f.options
	if f.config != "" {
		config, err := framework.LoadConfig(f.config)
		if err != nil {
			return options, err
		}
		options.Config = config
	}
	for _, name := range f.providerNames() {
		provider, err := framework.LoadProvider(name)
		if err != nil {
			return options, err
		}
		options.Providers = append(options.Providers, provider)
	}
	executable, err := os.Executable()
	if err != nil {
		return options, fmt.Errorf("finding this program: %w", err)
	}
	options.Executable = executable
	options.Progress = timedPrinter(cmd)
	return options, nil
}

// loadToStart is load for a command that starts a management cluster. It refuses a folder of programs that
// no run on the backend could use. The host, which knows what this run installs, looks more closely.
func (f *environmentFlags) loadToStart(cmd *cobra.Command) (framework.Options, error) {
	options, err := f.load(cmd)
	if err != nil {
		return options, err
	}
	if options.Binaries == "" || options.Backend == framework.Existing {
		return options, nil
	}
	programs := assets.LocalPrograms()
	if options.Backend == framework.Kind {
		programs = assets.NodePrograms()
	}
	_, err = assets.CheckFolder(options.Binaries, assets.FileNames(programs, assets.Managers()))
	return options, err
}

func (f *environmentFlags) providerNames() []string {
	switch {
	case len(f.providers) > 0:
		return f.providers
	case f.options.Backend == framework.Kind:
		return []string{"capd-docker"}
	default:
		return []string{"capd-inmemory"}
	}
}

// timedPrinter returns a function that prints a line on standard error, with the seconds since now.
// It is safe for concurrent use.
func timedPrinter(cmd *cobra.Command) func(string) {
	var mu sync.Mutex
	started := time.Now()
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		cmd.PrintErrf("%4.0fs  %s\n", time.Since(started).Seconds(), report.Plain(text))
	}
}

// selectCases is framework.Select, with what the e2e config's providers lack in the same error.
// It prints the profiles' warnings.
func (f *environmentFlags) selectCases(
	cmd *cobra.Command, options framework.Options, selectors []string,
) ([]framework.Case, error) {
	var missing yamlfile.Missing
	cases, selectErr := framework.Select(options, selectors...)
	if err := missing.Absorb(selectErr); err != nil {
		return nil, err
	}
	if options.Backend == framework.Kind && f.config != "" {
		needsErr := validate.Needs(cmd.Context(), f.config, f.providerNames())
		if err := missing.Absorb(needsErr); err != nil {
			return nil, err
		}
	}
	if err := missing.Err(); err != nil {
		return nil, err
	}
	return cases, warnOfProfiles(options, cases)
}

func warnOfProfiles(options framework.Options, cases []framework.Case) error {
	var scenarios []chaos.Scenario
	for _, c := range cases {
		scenarios = append(scenarios, c.Scenario)
	}
	for _, provider := range options.Providers {
		warnings, err := provider.Warnings(scenarios...)
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			options.Progress("warning: " + provider.Name + ": " + warning)
		}
	}
	return nil
}
