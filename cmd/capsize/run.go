package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/suite"
)

func newRun() *cobra.Command {
	var flags environmentFlags
	var parallel, repeat int
	var shard string
	cmd := &cobra.Command{
		Use:   "run [SCENARIO | 'GROUP/*' | FILE]...",
		Short: "Run scenarios and judge them",
		Long: `Run scenarios and judge them. With no argument, all that apply are run.

Exit status: 0 all pass or are known issues; 1 any fails; 2 bad input, or nothing to run;
3 any is inconclusive, or the environment did not start.`,
		RunE: func(cmd *cobra.Command, selectors []string) error {
			if parallel < 1 || repeat < 1 {
				return errors.New("--parallel and --repeat must be at least 1")
			}
			options, err := flags.load(cmd)
			if err != nil {
				return err
			}
			cases, err := flags.selectCases(cmd, options, selectors)
			if err != nil {
				return err
			}
			if cases, err = suite.Shard(cases, shard); err != nil {
				return err
			}
			return conclude(cmd, suite.Run(cmd.Context(), options, slices.Repeat(cases, repeat), parallel), options.Artifacts)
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

func conclude(cmd *cobra.Command, r report.Report, dir string) error {
	fmt.Fprint(cmd.OutOrStdout(), "\n"+r.Summary())
	return save(r, dir)
}

// save writes a report and turns it into an exit status.
func save(r report.Report, dir string) error {
	if err := errors.Join(r.Write(dir), r.WriteJUnit(dir)); err != nil {
		return exitError{status: cmp.Or(r.ExitStatus(), report.ExitInconclusive), cause: err}
	}
	switch status := r.ExitStatus(); status {
	case report.ExitPass:
		return nil
	case report.ExitBadInput:
		return errors.New("nothing ran: every selected scenario was skipped")
	default:
		return exitError{status: status}
	}
}
