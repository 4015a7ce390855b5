package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

func newClean() *cobra.Command {
	var options framework.Options
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Undo and remove what killed or kept runs left, by the names that they recorded",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return inconclusive(clean(cmd.Context(), options, cmd.OutOrStdout()))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Kubeconfig, "kubeconfig", "",
		"a `file` that leads to an existing cluster, if the one that the run had no longer does")
	flags.BoolVar(&options.ForceCleanup, "force-cleanup", false,
		"strip the finalizers of clusters that will not go, which strands their machines")
	return cmd
}

func clean(ctx context.Context, options framework.Options, out io.Writer) error {
	var mu sync.Mutex
	printedAny := false
	options.Progress = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		printedAny = true
		fmt.Fprintln(out, report.Plain(text))
	}

	clustersErr := framework.Clean(ctx, options)
	removed, journalErr := journal.Clean(ctx, journal.Dir())
	for _, thing := range removed {
		options.Progress("removed " + thing)
	}
	if err := errors.Join(clustersErr, journalErr); err != nil {
		return err
	}
	if !printedAny {
		options.Progress("nothing to remove")
	}
	return nil
}
