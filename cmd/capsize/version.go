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
			out := cmd.OutOrStdout()
			fmt.Fprintln(out, "capsize", version)
			fmt.Fprintln(out, "cluster-api", assets.ClusterAPIVersion)
			fmt.Fprintln(out, "kubernetes", assets.KubernetesVersion)
			fmt.Fprintln(out, "etcd", assets.EtcdVersion)
		},
	}
}
