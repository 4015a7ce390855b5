package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/report"
)

// cleanupGrace is how long clean-up may go on after SIGTERM. Whoever sends that kills soon
// after: Docker, for one, in 10 s.
const cleanupGrace = 7 * time.Second

// untilTerminated returns the report of a run, or else that of soFar if the run outlasts SIGTERM by the grace.
// A second SIGTERM changes nothing, since timeout(1) sends two.
func untilTerminated(run, soFar func() report.Report) report.Report {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	finished := make(chan report.Report, 1)
	go func() { finished <- run() }()
	select {
	case r := <-finished:
		return r
	case <-terminated.Done():
	}
	select {
	case r := <-finished:
		return r
	case <-time.After(cleanupGrace):
		r := soFar()
		r.Error = strings.TrimSpace("interrupted by SIGTERM before clean-up had finished; `capsize clean` removes or names what is left\n" + r.Error)
		return r
	}
}

// refuse returns the error of a command that never began, and leaves no earlier report to stand for it.
func refuse(cmd *cobra.Command, dir string, merged bool, cause error) error {
	return errors.Join(cause, report.Refuse(dir, merged, printer(cmd)))
}

func printer(cmd *cobra.Command) func(string) {
	return func(text string) { cmd.PrintErrln(report.Plain(text)) }
}

func conclude(cmd *cobra.Command, r report.Report, folder *report.Folder) error {
	// The files come first, since printing ends the process if its reader has gone.
	err := save(r, folder)
	fmt.Fprint(cmd.OutOrStdout(), "\n"+r.Summary())
	return err
}

// save writes a report and turns it into an exit status.
func save(r report.Report, folder *report.Folder) error {
	if err := folder.Write(r); err != nil {
		return exitError{status: cmp.Or(r.ExitStatus(), report.ExitInconclusive), cause: err}
	}
	switch status := r.ExitStatus(); status {
	case report.ExitPass:
		return nil
	case report.ExitBadInput:
		return errors.New("nothing ran: every selected scenario was skipped")
	default:
		return exitError{status: status}
	}
}
