package main

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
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
	var options framework.Options
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Undo and remove what killed or kept runs left, by the names that they recorded",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var mu sync.Mutex
			idle := true
			options.Progress = func(text string) {
				mu.Lock()
				defer mu.Unlock()
				idle = false
				fmt.Fprintln(cmd.OutOrStdout(), report.Plain(text))
			}
			claimsErr := framework.Clean(cmd.Context(), options)
			removed, err := journal.Clean(cmd.Context(), journal.Dir())
			for _, thing := range removed {
				options.Progress("removed " + thing)
			}
			if err = errors.Join(claimsErr, err); err != nil {
				return exitError{status: report.ExitInconclusive, cause: err}
			}
			if idle {
				options.Progress("nothing to remove")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "a `file` that leads to an existing cluster, if the one that the run had no longer does")
	cmd.Flags().BoolVar(&options.ForceCleanup, "force-cleanup", false, "strip the finalizers of clusters that will not go, which strands their machines")
	return cmd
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
