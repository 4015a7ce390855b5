package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/explore"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/report"
)

type exploreCommand struct {
	environmentFlags
	budget   time.Duration
	seed     uint64
	parallel int
}

func newExplore() *cobra.Command {
	c := &exploreCommand{}
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Search for failures, with a fault at each write of a lifecycle",
		Long: `Search for failures, with a fault at each write and cloud call of a lifecycle.
Each confirmed failure is written to found/ in the artifacts folder, as a scenario.
Run again with the same folder, it goes on from where it stopped.

Exit status: 0 nothing failed; 1 a failure is confirmed; 2 bad input;
3 a failure is unconfirmed, a plan is inconclusive, or none was judged.`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.register(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&c.budget, "budget", 10*time.Minute, "how long to search, once the management cluster is ready")
	flags.Uint64Var(&c.seed, "seed", 1, "orders the plans that are alike, and picks the combinations")
	flags.IntVar(&c.parallel, "parallel", suite.Parallelism(),
		"how many plans run at once; the default follows the machine's size")
	return cmd
}

func (c *exploreCommand) run(cmd *cobra.Command, _ []string) error {
	options, err := c.checkInput(cmd)
	if err != nil {
		return refuseRun(cmd, c.options.Artifacts, err)
	}
	folder, err := report.Begin(options.Artifacts, options.Progress)
	if err != nil {
		return err
	}
	defer folder.Close()
	state, err := loadExploration(options)
	if err != nil {
		return errors.Join(err, folder.Write(report.Report{Error: err.Error()}))
	}

	search := &explore.Search{State: state, Dir: options.Artifacts, Seed: c.seed, Parallel: c.parallel}
	run := func() report.Report { return search.Start(cmd.Context(), options, c.budget) }
	soFar := func() report.Report {
		// A search that is given up on still runs, so only what it has saved can be read.
		saved, r := explorationSoFar(options)
		state = saved
		return r
	}
	r := untilTerminated(run, soFar)
	err = save(r, folder)
	summary := report.Plain(strings.TrimSpace(state.Summary() + r.Error))
	fmt.Fprintln(cmd.OutOrStdout(), "\n"+r.Troubles()+summary)
	return err
}

func (c *exploreCommand) checkInput(cmd *cobra.Command) (framework.Options, error) {
	if c.budget <= 0 || c.parallel < 1 {
		return framework.Options{}, errors.New("--budget must be positive, and --parallel at least 1")
	}
	options, err := c.loadToStart(cmd)
	if err != nil {
		return options, err
	}
	return options, explore.Check(options)
}

func loadExploration(options framework.Options) (*explore.State, error) {
	return explore.LoadState(options.Artifacts, options.Providers[0].Name, options.Defect)
}

// explorationSoFar returns the saved exploration, and a report of its findings.
func explorationSoFar(options framework.Options) (*explore.State, report.Report) {
	r := report.Report{Backend: options.Backend, Defect: options.Defect}
	state, err := loadExploration(options)
	if err != nil {
		r.Error = err.Error()
		return &explore.State{}, r
	}
	for _, finding := range state.Findings {
		r.Results = append(r.Results, finding.Result)
	}
	return state, r
}
