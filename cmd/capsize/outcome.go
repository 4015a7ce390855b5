package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/report"
)

// reportFlags are the flags that say what to show of the results.
type reportFlags struct {
	baseline string
	verbose  bool
}

func (f *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.baseline, "baseline", "",
		"the `folder` of an earlier report, to show what is newly failing, fixed or slower")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false,
		"print every step, every result's row, and the details of known issues")
}

// invoked describes this command. None of its flags holds a credential.
func invoked(seed *uint64) report.Invocation {
	return report.Invoked(append([]string{"capsize"}, os.Args[1:]...), seed)
}

// refuseRun returns the error of a run that never began, and leaves no earlier report to stand for it.
func refuseRun(cmd *cobra.Command, dir string, cause error) error {
	return errors.Join(cause, report.Refuse(dir, false, printer(cmd)))
}

// refuseMerge is refuseRun for the folder of a merged report.
func refuseMerge(cmd *cobra.Command, dir string, cause error) error {
	return errors.Join(cause, report.Refuse(dir, true, printer(cmd)))
}

// printer returns a function that prints a line on standard error.
func printer(cmd *cobra.Command) func(string) {
	return func(text string) { cmd.PrintErrln(report.Plain(text)) }
}

// conclude saves a report and prints its summary.
func conclude(cmd *cobra.Command, r report.Report, folder *report.Folder, verbose bool) error {
	// The files come first, since printing ends the process if its reader has gone.
	err := save(r, folder)
	fmt.Fprint(cmd.OutOrStdout(), "\n"+r.Summary(console.StyleOf(cmd.OutOrStdout(), verbose)))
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
