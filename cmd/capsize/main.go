// Command capsize breaks Cluster API clusters and judges whether they right themselves.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/capsize-e2e/capsize/internal/report"
)

// An exitError carries an exit status, and a cause unless that has been printed.
// Any other error is bad input.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// inconclusive marks an error as not the input's fault. It returns nil for nil.
func inconclusive(err error) error {
	if err == nil {
		return nil
	}
	return exitError{status: report.ExitInconclusive, cause: err}
}

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once. The host still takes the cluster down.
	context.AfterFunc(ctx, stop)

	root := newRoot()
	actAsPlugin(root, os.Args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{status: report.ExitBadInput, cause: err}
	}
	if exit.cause != nil {
		root.PrintErrln("capsize:", report.Plain(exit.cause.Error()))
	}
	return exit.status
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "capsize",
		Short:         "Knock a Cluster API cluster over and check that it rights itself",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			// Only the simulated providers, which run as hidden commands, have a log to write to.
			logger := logr.Discard()
			if cmd.Hidden {
				logger = klog.Background()
			} else {
				klog.SetLogger(logger) // client-go logs what it also returns as errors.
			}
			log.SetLogger(logger)
		},
	}
	root.AddCommand(
		newInit(),
		newRun(),
		newList(),
		newValidate(),
		newUp(),
		newExplain(),
		newExplore(),
		newReport(),
		newDoctor(),
		newClean(),
		newOfflineImages(),
		newVersion(),
	)
	root.AddCommand(hiddenCommands()...)
	return root
}
