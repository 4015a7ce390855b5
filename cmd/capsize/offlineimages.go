package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsize-e2e/capsize/internal/capiversion"
	"github.com/capsize-e2e/capsize/internal/host"
	"github.com/capsize-e2e/capsize/internal/host/assets"
)

func newOfflineImages() *cobra.Command {
	var version string
	cmd := &cobra.Command{
		Use:   "offline-images",
		Short: "Build the kind backend's images from Debian's packages and the pinned programs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			release, err := capiversion.Parse(cmp.Or(version, assets.ClusterAPIVersion))
			if err != nil {
				return err
			}
			store, err := assets.NewStore(os.Getenv("CAPSIZE_BINARIES"), printer(cmd))
			if err != nil {
				return inconclusive(err)
			}
			return inconclusive(host.PrepareOffline(cmd.Context(), store, assets.Release(release)))
		},
	}
	cmd.Flags().StringVar(&version, "capi-version", "", capiVersionUsage)
	return cmd
}
