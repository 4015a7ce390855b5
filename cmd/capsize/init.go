package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold"
	"github.com/capsize-e2e/capsize/internal/report"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write DIR/capsize.yaml for the provider's repository there, and say what it still lacks",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) == 1 {
				dir = args[0]
			}
			summary, err := scaffold.Init(cmd.Context(), dir)
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), report.Plain(summary))
			return nil
		},
	}
}
