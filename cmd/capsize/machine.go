package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/assets"
	"github.com/capsize-e2e/capsize/internal/host"
	"github.com/capsize-e2e/capsize/internal/ledger"
	"github.com/capsize-e2e/capsize/internal/report"
)

func newDoctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what each backend lacks on this machine, and how to mend it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := host.Examine(cmd.Context())
			for _, f := range findings {
				state, advice := "ok", ""
				if f.Lack != nil {
					state, advice = map[bool]string{true: "optional", false: "MISSING"}[f.Optional], fmt.Sprintf(": %v\n%17smend: %s", f.Lack, "", f.Mend)
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-6s %-9s %s%s\n", f.Backend, state, f.Need, advice)
			}
			return err
		},
	}
}

func newClean() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove what killed or kept runs left, by the names that they recorded",
		Args:  cobra.NoArgs,
		RunE: withStore(func(cmd *cobra.Command, store *assets.Store) error {
			removed, err := ledger.Clean(cmd.Context(), store.Cache)
			for _, thing := range removed {
				fmt.Fprintln(cmd.OutOrStdout(), "removed", report.Plain(thing))
			}
			if len(removed) == 0 && err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "nothing to remove")
			}
			return err
		}),
	}
}

func newOfflineImages() *cobra.Command {
	return &cobra.Command{
		Use:   "offline-images",
		Short: "Build the kind backend's images from Debian's packages and the pinned programs",
		Args:  cobra.NoArgs,
		RunE:  withStore(func(cmd *cobra.Command, store *assets.Store) error { return host.PrepareOffline(cmd.Context(), store) }),
	}
}

func withStore(run func(*cobra.Command, *assets.Store) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		store, err := assets.NewStore(os.Getenv("CAPSIZE_BINARIES"), func(text string) { cmd.PrintErrln(report.Plain(text)) })
		if err == nil {
			err = run(cmd, store)
		}
		if err != nil {
			return exitError{status: report.ExitInconclusive, cause: err}
		}
		return nil
	}
}
