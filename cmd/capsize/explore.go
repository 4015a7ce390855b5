package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/explore"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/suite"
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
			if budget <= 0 || search.Parallel < 1 {
				return errors.New("--budget must be positive, and --parallel at least 1")
			}
			options, err := flags.load(cmd)
			if err == nil {
				err = explore.Check(options)
			}
			if err != nil {
				return err
			}
			search.Dir = options.Artifacts
			if search.State, err = explore.LoadState(search.Dir, options.Providers[0].Name, options.Defect); err != nil {
				return err
			}
			r := search.Start(cmd.Context(), options, budget)
			fmt.Fprintln(cmd.OutOrStdout(), "\n"+r.Troubles()+report.Plain(strings.TrimSpace(search.Summary()+r.Error)))
			return save(r, options.Artifacts)
		},
	}
	flags.register(cmd)
	cmd.Flags().DurationVar(&budget, "budget", 10*time.Minute, "how long to search, once the management cluster is ready")
	cmd.Flags().Uint64Var(&search.Seed, "seed", 1, "orders the plans that are alike, and picks the combinations")
	cmd.Flags().IntVar(&search.Parallel, "parallel", suite.Parallelism(), "how many plans run at once; the default follows the machine's size")
	return cmd
}
