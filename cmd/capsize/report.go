package main

import (
	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/report"
)

func newReport() *cobra.Command {
	var out string
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Judge saved runs again, with no cluster, and merge them",
		Long: `Judge every run that is saved under the folders again, with no cluster, and merge them.
The exit status is as for run.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			baseline, err := report.LoadBaseline(flags.baseline)
			if err != nil {
				return refuseMerge(cmd, out, err)
			}
			merged, err := report.Merge(out, dirs...)
			if err != nil && baseline.IsIn(out) {
				return err
			}
			if err != nil {
				return refuseMerge(cmd, out, err)
			}
			folder, err := report.Hold(out, printer(cmd))
			if err != nil {
				return err
			}
			defer folder.Close()
			merged.Invocation = invoked(nil)
			merged.Comparison = baseline.Compare(merged)
			return conclude(cmd, merged, folder, flags.verbose)
		},
	}
	cmd.Flags().StringVar(&out, "artifacts", "_report", "the `folder` for the merged report")
	flags.register(cmd)
	return cmd
}
