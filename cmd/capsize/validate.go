package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/cli/validate"
	"github.com/capsize-e2e/capsize/internal/report"
)

func newValidate() *cobra.Command {
	var flags environmentFlags
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check e2e configs, cluster templates, profiles and scenarios, offline",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			options, err := flags.load(cmd)
			if err != nil {
				return err
			}
			files := validate.Files{Options: options, Scenarios: validate.ScenariosIn(paths)}
			var errs []error
			for _, path := range paths {
				finding, err := files.Check(path)
				if err != nil {
					errs = append(errs, err)
					continue
				}
				fmt.Fprintln(cmd.OutOrStdout(), report.Plain(path+": a valid "+finding.Kind))
				for _, warning := range finding.Warnings {
					fmt.Fprintln(cmd.OutOrStdout(), report.Plain("  warning: "+warning))
				}
			}
			return errors.Join(errs...)
		},
	}
	flags.register(cmd)
	return cmd
}
