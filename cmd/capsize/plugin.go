package main

import (
	"path/filepath"

	"github.com/spf13/cobra"
)

// actAsPlugin applies if the program has been run by kubectl, under the name kubectl-capsize.
// There explain is the command that needs no name.
func actAsPlugin(root *cobra.Command, argv []string) {
	if filepath.Base(argv[0]) != "kubectl-capsize" {
		return
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl capsize"}
	args := argv[1:]
	root.InitDefaultHelpCmd()
	found, _, err := root.Find(args)
	switch {
	case len(args) == 0:
		args = []string{"explain", "--help"}
	case err != nil || found == root:
		args = append([]string{"explain"}, args...)
	}
	root.SetArgs(args)
}
