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

func newExplore() *cobra.Command {
	var flags environmentFlags
	var search explore.Search
	var budget time.Duration
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Search for failures, with a fault at each write of a lifecycle",
		Long: `Search for failures, with a fault at each write and cloud call of a lifecycle.
Each confirmed failure is written to found/ in the artifacts folder, as a scenario.
Run again with the same folder, it goes on from where it stopped.

Exit status: 0 nothing failed; 1 a failure is confirmed; 2 bad input;
3 a failure is unconfirmed, a plan is inconclusive, or none was judged.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.loadToStart(cmd)
			if budget <= 0 || search.Parallel < 1 {
				err = errors.New("--budget must be positive, and --parallel at least 1")
			}
			if err == nil {
				err = explore.Check(options)
			}
			if err != nil {
				return refuse(cmd, flags.options.Artifacts, false, err)
			}
			return runExploration(cmd, options, &search, budget)
		},
	}
	flags.register(cmd)
	cmd.Flags().DurationVar(&budget, "budget", 10*time.Minute, "how long to search, once the management cluster is ready")
	cmd.Flags().Uint64Var(&search.Seed, "seed", 1, "orders the plans that are alike, and picks the combinations")
	cmd.Flags().IntVar(&search.Parallel, "parallel", suite.Parallelism(), "how many plans run at once; the default follows the machine's size")
	return cmd
}

func runExploration(cmd *cobra.Command, options framework.Options, search *explore.Search, budget time.Duration) error {
	folder, err := report.Begin(options.Artifacts, options.Progress)
	if err != nil {
		return err
	}
	defer folder.Close()
	saved := func() (*explore.State, error) {
		return explore.LoadState(options.Artifacts, options.Providers[0].Name, options.Defect)
	}
	search.Dir = options.Artifacts
	if search.State, err = saved(); err != nil {
		return errors.Join(err, folder.Write(report.Report{Error: err.Error()}))
	}
	// A search that is given up on still runs, so then only what it has saved can be read.
	state := search.State
	run := func() report.Report { return search.Start(cmd.Context(), options, budget) }
	soFar := func() report.Report {
		r := report.Report{Backend: options.Backend, Defect: options.Defect}
		if state, err = saved(); err != nil {
			state, r.Error = &explore.State{}, err.Error()
		}
		for _, finding := range state.Findings {
			r.Results = append(r.Results, finding.Result)
		}
		return r
	}
	r := untilTerminated(run, soFar)
	err = save(r, folder)
	fmt.Fprintln(cmd.OutOrStdout(), "\n"+r.Troubles()+report.Plain(strings.TrimSpace(state.Summary()+r.Error)))
	return err
}
