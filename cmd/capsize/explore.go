package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/cli/explore"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/report"
)

type exploreCommand struct {
	environmentFlags
	budget   time.Duration
	seed     uint64
	parallel int
	only     string
	shard    string
	baseline string

	oneAtATime, singlesOnly bool
	subject                 explore.Subject
}

func newExplore() *cobra.Command {
	c := &exploreCommand{}
	cmd := &cobra.Command{
		Use:   "explore [SCENARIO]",
		Short: "Search for failures, with a fault at each write of a lifecycle",
		Long: `Search for failures, with a fault at each write and cloud call of a lifecycle.
That is a creation and a teardown, or else the scenario that is named: a built-in one, or a file.
Each confirmed failure is written to found/ in the artifacts folder, as a scenario.
Run again with the same folder, it goes on from where it stopped.

Exit status: 0 nothing failed; 1 a failure is confirmed; 2 bad input;
3 a failure is unconfirmed, a plan is inconclusive, or none was judged.`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&c.budget, "budget", 10*time.Minute, "how long to search, once the management cluster is ready")
	flags.Uint64Var(&c.seed, "seed", 1, "orders the plans that are alike, and picks the combinations")
	flags.StringVar(&c.only, "only", "", `try only the points whose names match this glob, such as "create Machine *"`)
	flags.StringVar(&c.shard, "shard", "1/1", "try only share `I/N` of the plans")
	flags.StringVar(&c.baseline, "baseline", "",
		"the `folder` of an earlier exploration; points that it lacks come first")
	flags.BoolVar(&c.oneAtATime, "one-at-a-time", false, "give each single fault a lifecycle of its own")
	flags.BoolVar(&c.singlesOnly, "singles-only", false, "end once every single fault has been tried")
	flags.IntVar(&c.parallel, "parallel", suite.Parallelism(),
		"how many plans run at once on each management cluster; the default follows the machine's size")
	flags.IntVar(&c.options.ExtraClusters, "extra-clusters", 0,
		"how many more management clusters to start, so that kills and stale watches overlap with the other plans")
	return cmd
}

func (c *exploreCommand) run(cmd *cobra.Command, args []string) error {
	invocation := invoked(&c.seed)
	options, err := c.checkInput(cmd, args)
	if err != nil {
		return refuseRun(cmd, c.options.Artifacts, err)
	}
	search, err := c.newSearch(options)
	if err != nil {
		return refuseRun(cmd, c.options.Artifacts, err)
	}
	folder, err := report.Begin(options.Artifacts, options.Progress)
	if err != nil {
		return err
	}
	defer folder.Close()
	state, err := explore.LoadState(options.Artifacts, c.subject)
	if err == nil {
		err = state.CheckOnly(c.only)
	}
	if err != nil {
		return errors.Join(err, folder.Write(report.Report{Error: err.Error()}))
	}

	search.State = state
	run := func() report.Report { return search.Start(cmd.Context(), options, c.budget) }
	soFar := func() report.Report {
		// A search that is given up on still runs, so only what it has saved can be read.
		saved, r := c.explorationSoFar(options)
		state = saved
		return r
	}
	r := untilTerminated(run, soFar)
	r.Invocation = invocation
	err = save(r, folder)
	summary := report.Plain(strings.TrimSpace(state.Summary() + r.Error))
	fmt.Fprintln(cmd.OutOrStdout(), "\n"+r.Troubles(console.StyleOf(cmd.OutOrStdout(), false))+summary)
	return err
}

func (c *exploreCommand) checkInput(cmd *cobra.Command, args []string) (framework.Options, error) {
	if c.budget <= 0 || c.parallel < 1 {
		return framework.Options{}, errors.New("--budget must be positive, and --parallel at least 1")
	}
	options, err := c.loadToStart(cmd)
	if err != nil {
		return options, err
	}
	c.subject, err = explore.Check(options, args, c.only)
	return options, err
}

// newSearch returns the search that the flags ask for, as yet with no state.
func (c *exploreCommand) newSearch(options framework.Options) (*explore.Search, error) {
	own, err := shard.Parse(c.shard)
	if err != nil {
		return nil, err
	}
	baseline, err := explore.LoadBaseline(c.baseline, options.Providers[0].Name)
	if err != nil {
		return nil, err
	}
	return &explore.Search{
		Dir:           options.Artifacts,
		Seed:          c.seed,
		Parallel:      c.parallel,
		ExtrasRunning: options.ExtraClusters,
		BaseRunsAlone: c.subject.RunsAlone,
		Only:          c.only,
		Shard:         own,
		OneAtATime:    c.oneAtATime,
		SinglesOnly:   c.singlesOnly,
		Baseline:      baseline,
	}, nil
}

// explorationSoFar returns the saved exploration, and a report of its failures.
func (c *exploreCommand) explorationSoFar(options framework.Options) (*explore.State, report.Report) {
	r := report.New(options)
	state, err := explore.LoadState(options.Artifacts, c.subject)
	if err != nil {
		r.Error = err.Error()
		return &explore.State{}, r
	}
	r.Results = state.Failures()
	return state, r
}
