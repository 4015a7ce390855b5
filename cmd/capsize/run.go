package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/report"
)

type runCommand struct {
	environmentFlags
	reportFlags
	parallel int
	repeat   int
	shard    string
}

func newRun() *cobra.Command {
	c := &runCommand{}
	cmd := &cobra.Command{
		Use:   "run [SCENARIO | 'GROUP/*' | FILE]...",
		Short: "Run scenarios and judge them",
		Long: `Run scenarios and judge them. With no argument, all that apply are run.

Exit status: 0 all pass or are known issues; 1 any fails; 2 bad input, or nothing to run;
3 any is inconclusive, or the environment did not start.`,
		RunE: c.run,
	}
	c.environmentFlags.register(cmd)
	c.reportFlags.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&c.parallel, "parallel", suite.Parallelism(),
		"how many scenarios run at once; the default follows the machine's size")
	flags.IntVar(&c.options.ExtraClusters, "extra-clusters", 0,
		"how many more management clusters to start, so that scenarios that must be alone overlap with the others")
	flags.IntVar(&c.repeat, "repeat", 1, "how many times to run each scenario")
	flags.StringVar(&c.shard, "shard", "1/1", "run only share `I/N` of the scenarios")
	flags.BoolVar(&c.options.SkipCleanup, "skip-cleanup", false,
		"leave each scenario's namespace as the verdict found it")
	flags.BoolVar(&c.options.ForceCleanup, "force-cleanup", false,
		"after a hang, strip your provider's finalizers, which strands its machines")
	return cmd
}

func (c *runCommand) run(cmd *cobra.Command, selectors []string) error {
	invocation := invoked(nil)
	// The baseline may be the very report that this run replaces, so it is read first.
	baseline, err := report.LoadBaseline(c.baseline)
	if err != nil {
		return refuseRun(cmd, c.options.Artifacts, err)
	}
	options, cases, err := c.checkInput(cmd, selectors)
	if err != nil && baseline.IsIn(c.options.Artifacts) {
		return err
	}
	if err != nil {
		return refuseRun(cmd, c.options.Artifacts, err)
	}
	folder, err := report.Begin(options.Artifacts, options.Progress)
	if err != nil {
		return err
	}
	defer folder.Close()

	progress := console.New(cmd.ErrOrStderr(), c.verbose)
	run := func() report.Report { return suite.Run(cmd.Context(), options, cases, c.repeat, c.parallel, progress) }
	soFar := func() report.Report { return runSoFar(options, folder) }
	r := untilTerminated(run, soFar)
	progress.Stop()
	r.Invocation = invocation
	r.Comparison = baseline.Compare(r)
	return conclude(cmd, r, folder, c.verbose)
}

func (c *runCommand) checkInput(cmd *cobra.Command, selectors []string) (framework.Options, []framework.Case, error) {
	if c.parallel < 1 || c.repeat < 1 {
		return framework.Options{}, nil, errors.New("--parallel and --repeat must be at least 1")
	}
	options, err := c.loadToStart(cmd)
	if err != nil {
		return options, nil, err
	}
	cases, err := c.selectCases(cmd, options, selectors)
	if err != nil {
		return options, nil, err
	}
	share, err := suite.Shard(cases, c.shard)
	return options, share, err
}

// runSoFar is the report of the scenarios that have been saved.
func runSoFar(options framework.Options, folder *report.Folder) report.Report {
	results, err := folder.SoFar()
	r := report.New(options)
	r.Results = results
	if err != nil {
		r.Error = err.Error()
	}
	return r
}
