package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/host"
)

func newDoctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what each backend lacks on this machine, and how to fix it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := host.Examine(cmd.Context())
			for _, finding := range findings {
				printFinding(cmd.OutOrStdout(), finding)
			}
			return err
		},
	}
}

func printFinding(out io.Writer, f host.Finding) {
	const columns = "%-6s %-9s %s\n"
	if f.Err == nil {
		fmt.Fprintf(out, columns, f.Backend, "ok", f.Need)
		return
	}
	state := "MISSING"
	if f.Optional {
		state = "optional"
	}
	fmt.Fprintf(out, columns, f.Backend, state, f.Need+": "+f.Err.Error())
	fmt.Fprintf(out, columns, "", "", "fix: "+f.Fix)
}
