package e2e

import (
	. "github.com/onsi/ginkgo/v2"

	capsize "github.com/capsize-e2e/capsize/e2e"
)

func capsizeInput() capsize.ChaosSpecInput {
	return capsize.ChaosSpecInput{
		E2EConfig:             e2eConfig,
		ClusterctlConfigPath:  clusterctlConfigPath,
		BootstrapClusterProxy: bootstrapClusterProxy,
		ArtifactFolder:        artifactFolder,
		SkipCleanup:           skipCleanup,
		Inventory:             inventory,
	}
}

var _ = Describe("When a cluster is knocked over", func() { capsize.ChaosSpec(ctx, capsizeInput) })
