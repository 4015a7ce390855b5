package main

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/validate"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// environmentFlags are the flags that say what to run on.
type environmentFlags struct {
	options   framework.Options
	providers []string
	config    string
}

func (f *environmentFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.options.Backend), "backend", string(framework.Local), "where the management cluster comes from: local, kind or existing")
	flags.StringArrayVar(&f.providers, "provider", nil, "a built-in provider's `name`, or a profile's file; may be repeated (default capd-inmemory; on kind, capd-docker)")
	flags.StringVar(&f.config, "config", "", "an e2e config `file` in Cluster API's format, for intervals and variables")
	flags.StringVar(&f.options.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` of an existing management cluster")
	flags.StringVar(&f.options.Artifacts, "artifacts", "_artifacts", "the `folder` for reports and logs")
	flags.BoolVar(&f.options.AllowSharedFaults, "allow-shared-faults", false, "with your own provider, run scenarios whose faults reach beyond their namespace")
	flags.BoolVar(&f.options.AllowStranding, "allow-stranding", false, "with your own provider, run scenarios that may leave real machines behind")
	flags.StringVar(&f.options.Defect, "defect", "", "switch on the bug with this `name` in vsphere-sim; separate several with commas")
	flags.StringVar(&f.options.Binaries, "binaries", os.Getenv("CAPSIZE_BINARIES"), "a `folder` of programs to use in place of the pinned ones")
}

func (f *environmentFlags) load(cmd *cobra.Command) (options framework.Options, err error) {
	options = f.options
	if f.config != "" {
		if options.Config, err = framework.LoadConfig(f.config); err != nil {
			return options, err
		}
	}
	if len(f.providers) == 0 {
		f.providers = []string{map[bool]string{true: "capd-docker", false: "capd-inmemory"}[options.Backend == framework.Kind]}
	}
	for _, name := range f.providers {
		provider, err := framework.LoadProvider(name)
		if err != nil {
			return options, err
		}
		options.Providers = append(options.Providers, provider)
	}
	if options.Executable, err = os.Executable(); err != nil {
		return options, fmt.Errorf("finding this program: %w", err)
	}
	var mu sync.Mutex
	started := time.Now()
	options.Progress = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		cmd.PrintErrf("%4.0fs  %s\n", time.Since(started).Seconds(), report.Plain(text))
	}
	return options, nil
}

// selectCases is framework.Select, with what the e2e config's providers lack in the same error.
// It prints the profiles' warnings.
func (f *environmentFlags) selectCases(cmd *cobra.Command, options framework.Options, selectors []string) ([]framework.Case, error) {
	var missing yamlfile.Missing
	cases, err := framework.Select(options, selectors...)
	if err = missing.Absorb(err); err == nil && options.Backend == framework.Kind && f.config != "" {
		err = missing.Absorb(validate.Needs(cmd.Context(), f.config, f.providers))
	}
	if err := cmp.Or(err, missing.Err()); err != nil {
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
