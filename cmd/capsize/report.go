package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/cli/explore"
	"github.com/capsize-e2e/capsize/internal/report"
)

type reportCommand struct {
	reportFlags
	out string
}

func newReport() *cobra.Command {
	c := &reportCommand{}
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Judge saved runs again, with no cluster, and merge them",
		Long: `Judge every run that is saved under the folders again, with no cluster, and merge them.
The shards of an exploration become one exploration. The exit status is as for run.`,
		Args: cobra.MinimumNArgs(1),
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.out, "artifacts", "_report", "the `folder` for the merged report")
	c.register(cmd)
	return cmd
}

func (c *reportCommand) run(cmd *cobra.Command, dirs []string) error {
	baseline, err := report.LoadBaseline(c.baseline)
	if err != nil {
		return refuseMerge(cmd, c.out, err)
	}
	merged, explorations, err := c.merge(dirs)
	if err != nil && baseline.IsIn(c.out) {
		return err
	}
	if err != nil {
		return refuseMerge(cmd, c.out, err)
	}
	folder, err := report.Hold(c.out, printer(cmd))
	if err != nil {
		return err
	}
	defer folder.Close()

	summaries, err := explorations.Write()
	if err != nil {
		merged.AddError(err.Error())
	}
	merged.Invocation = invoked(nil)
	merged.Comparison = baseline.Compare(merged)
	err = conclude(cmd, merged, folder, c.verbose)
	fmt.Fprint(cmd.OutOrStdout(), report.Plain(summaries))
	return err
}

func (c *reportCommand) merge(dirs []string) (report.Report, *explore.Merged, error) {
	merged, err := report.Merge(c.out, dirs...)
	if err != nil {
		return merged, nil, err
	}
	explorations, err := explore.Merge(c.out, dirs...)
	if err != nil {
		return merged, nil, err
	}
	explorations.Amend(&merged)
	return merged, explorations, nil
}
