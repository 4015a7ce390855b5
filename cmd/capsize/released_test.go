package main

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capsize-e2e/capsize/internal/released"
)

func TestReleasedCommandsAndFlagsStay(t *testing.T) {
	t.Setenv("CAPSIZE_BINARIES", "$CAPSIZE_BINARIES") // So that the defaults show where it is read.
	var today []string
	for _, cmd := range newRoot().Commands() {
		if cmd.Hidden {
			continue
		}
		for _, name := range append([]string{cmd.Name()}, cmd.Aliases...) {
			today = append(today, describeCommand(name, cmd)...)
		}
	}
	releases, err := released.Releases("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, release := range releases {
		if err := released.Compare(release, "commands.txt", today); err != nil {
			t.Error(err)
		}
	}
}

func describeCommand(name string, cmd *cobra.Command) []string {
	var lines, required []string
	describeFlag := func(f *pflag.Flag) {
		fallback := f.DefValue
		if f.Name == "parallel" {
			fallback = "by the machine's size"
		}
		lines = append(lines, fmt.Sprintf("%s --%s %s (default %q)", name, f.Name, f.Value.Type(), fallback))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", name, f.Shorthand, f.Name))
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, f.Name)
		}
	}
	cmd.LocalFlags().VisitAll(describeFlag)
	cmd.InheritedFlags().VisitAll(describeFlag)
	return append(lines, fmt.Sprintf("%s requires the flags %v", name, required))
}
