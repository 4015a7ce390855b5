package install

import (
	"context"
	"fmt"

	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
)

// Move is `clusterctl move` for one namespace, from the first of two management clusters to the second, or back.
func Move(ctx context.Context, firstKubeconfig, secondKubeconfig, namespace string, back bool) error {
	// Settings held in memory keep the user's own clusterctl folder out of it.
	settings := config.NewMemoryReader()
	if err := settings.Init(ctx, ""); err != nil {
		return fmt.Errorf("configuring clusterctl: %w", err)
	}
	configuration, err := config.New(ctx, "", config.InjectReader(settings))
	if err != nil {
		return fmt.Errorf("configuring clusterctl: %w", err)
	}
	mover, err := clusterctl.New(ctx, "", clusterctl.InjectConfig(configuration))
	if err != nil {
		return fmt.Errorf("configuring clusterctl: %w", err)
	}
	options := clusterctl.MoveOptions{
		FromKubeconfig: clusterctl.Kubeconfig{Path: firstKubeconfig},
		ToKubeconfig:   clusterctl.Kubeconfig{Path: secondKubeconfig},
		Namespace:      namespace,
	}
	if back {
		options.FromKubeconfig, options.ToKubeconfig = options.ToKubeconfig, options.FromKubeconfig
	}
	return mover.Move(ctx, options)
}
