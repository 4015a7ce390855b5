package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/report"
)

func newRun() *cobra.Command {
	var flags environmentFlags
	var parallel, repeat int
	var shard string
	choose := func(cmd *cobra.Command, selectors []string) (options framework.Options, cases []framework.Case, err error) {
		if parallel < 1 || repeat < 1 {
			return options, nil, errors.New("--parallel and --repeat must be at least 1")
		}
		if options, err = flags.loadToStart(cmd); err != nil {
			return options, nil, err
		}
		if cases, err = flags.selectCases(cmd, options, selectors); err != nil {
			return options, nil, err
		}
		cases, err = suite.Shard(cases, shard)
		return options, cases, err
	}
	cmd := &cobra.Command{
		Use:   "run [SCENARIO | 'GROUP/*' | FILE]...",
		Short: "Run scenarios and judge them",
		Long: `Run scenarios and judge them. With no argument, all that apply are run.

Exit status: 0 all pass or are known issues; 1 any fails; 2 bad input, or nothing to run;
3 any is inconclusive, or the environment did not start.`,
		RunE: func(cmd *cobra.Command, selectors []string) error {
			options, cases, err := choose(cmd, selectors)
			if err != nil {
				return refuse(cmd, flags.options.Artifacts, false, err)
			}
			folder, err := report.Begin(options.Artifacts, options.Progress)
			if err != nil {
				return err
			}
			defer folder.Close()
			run := func() report.Report { return suite.Run(cmd.Context(), options, cases, repeat, parallel) }
			soFar := func() report.Report {
				r := report.Report{Backend: options.Backend, Defect: options.Defect}
				if r.Results, err = folder.SoFar(); err != nil {
					r.Error = err.Error()
				}
				return r
			}
			return conclude(cmd, untilTerminated(run, soFar), folder)
		},
	}
	flags.register(cmd)
	cmd.Flags().IntVar(&parallel, "parallel", suite.Parallelism(), "how many scenarios run at once; the default follows the machine's size")
	cmd.Flags().IntVar(&repeat, "repeat", 1, "how many times to run each scenario")
	cmd.Flags().StringVar(&shard, "shard", "1/1", "run only share `I/N` of the scenarios")
	cmd.Flags().BoolVar(&flags.options.SkipCleanup, "skip-cleanup", false, "leave each scenario's namespace as the verdict found it")
	cmd.Flags().BoolVar(&flags.options.ForceCleanup, "force-cleanup", false, "after a hang, strip your provider's finalizers, which strands its machines")
	return cmd
}

// loadToStart is load for a command that starts a management cluster. It refuses a folder of programs that
// no run on the backend could use. The host, which knows what this run installs, looks more closely.
func (f *environmentFlags) loadToStart(cmd *cobra.Command) (framework.Options, error) {
	options, err := f.load(cmd)
	if err != nil || options.Binaries == "" || options.Backend == framework.Existing {
		return options, err
	}
	programs := assets.LocalPrograms()
	if options.Backend == framework.Kind {
		programs = assets.NodePrograms()
	}
	_, err = assets.CheckFolder(options.Binaries, assets.FileNames(programs, assets.Managers()))
	return options, err
}
