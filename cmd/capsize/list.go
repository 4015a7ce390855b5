package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

func newList() *cobra.Command {
	var flags environmentFlags
	cmd := &cobra.Command{
		Use:   "list [SCENARIO | 'GROUP/*' | FILE]...",
		Short: "List scenarios, and why any would be skipped",
		RunE: func(cmd *cobra.Command, selectors []string) error {
			options, err := flags.load(cmd)
			if err != nil {
				return err
			}
			cases, err := framework.Select(options, selectors...)
			if err != nil {
				return err
			}
			return printCases(cmd.OutOrStdout(), cases)
		},
	}
	flags.register(cmd)
	return cmd
}

func printCases(out io.Writer, cases []framework.Case) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tPROVIDER\tDESCRIPTION")
	for _, c := range cases {
		description := c.Scenario.Description
		if c.Skip != "" {
			description = "skipped: " + c.Skip
		}
		oneLine := strings.Join(strings.Fields(description), " ")
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.Scenario.Name, c.Provider.Name, report.Plain(oneLine))
	}
	return table.Flush()
}
