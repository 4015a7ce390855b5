package framework

import (
	"context"

	"github.com/capsize-e2e/capsize/internal/providers/cleanup"
)

// Clean undoes the faults and removes the clusters that killed or stuck runs left on existing management
// clusters, as `capsize clean` does. It touches only what those runs wrote down. Of the options it reads
// ForceCleanup, Progress, and Kubeconfig, which stands in for a file that has moved.
func Clean(ctx context.Context, options Options) error {
	cleaner := cleanup.Cleaner{
		Kubeconfig: options.Kubeconfig,
		Force:      options.ForceCleanup,
		Progress:   options.Progress,
	}
	if cleaner.Progress == nil {
		cleaner.Progress = discard
	}
	return cleaner.Run(ctx)
}
