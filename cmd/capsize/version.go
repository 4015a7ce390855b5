package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/host/assets"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Capsize's version and the versions that it pins",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			version := "(unknown)"
			if info, ok := debug.ReadBuildInfo(); ok {
				version = info.Main.Version
			}
			fmt.Fprintf(cmd.OutOrStdout(), "capsize %s\ncluster-api %s\nkubernetes %s\netcd %s\n", version, assets.ClusterAPIVersion, assets.KubernetesVersion, assets.EtcdVersion)
		},
	}
}
