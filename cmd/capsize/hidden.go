package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/fixtures/vsphere"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/host"
	"github.com/capsize-e2e/capsize/internal/host/local"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// hiddenCommands are what Capsize and its Makefile run. They may change in any release.
func hiddenCommands() []*cobra.Command {
	return []*cobra.Command{
		newServer(hostapi.HostCommand, host.Host{VSphere: vsphere.Components()}.Run),
		newServer(host.SuperviseCommand, local.Supervise),
		{
			Use:                "internal-vsphere",
			Hidden:             true,
			DisableFlagParsing: true,
			RunE: func(cmd *cobra.Command, args []string) error {
				return vsphere.Run(cmd.Context(), args)
			},
		},
		{
			Use:                "internal-follow LOG COMMAND...",
			Hidden:             true,
			DisableFlagParsing: true,
			Args:               cobra.MinimumNArgs(2),
			RunE: func(cmd *cobra.Command, args []string) error {
				status, err := console.Follow(cmd.Context(), cmd.OutOrStdout(), args[0], args[1:])
				if status != 0 {
					return exitError{status: status}
				}
				return inconclusive(err)
			},
		},
		{
			Use:    "internal-parallelism",
			Hidden: true,
			Run: func(cmd *cobra.Command, _ []string) {
				fmt.Fprintln(cmd.OutOrStdout(), suite.Parallelism())
			},
		},
	}
}

// newServer makes a command that talks to the process that launched it, over standard input and output.
func newServer[Spec any](name string, run func(context.Context, Spec, func(hostapi.Message)) error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Writing to a launcher that was killed must not end the clean-up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return hostapi.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), run)
		},
	}
}
