package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/types"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/e2e"
)

func ExampleChaosSpec() {
	// Your suite sets these in its SynchronizedBeforeSuite.
	var (
		e2eConfig                            *clusterctl.E2EConfig
		clusterctlConfigPath, artifactFolder string
		bootstrapClusterProxy                capi.ClusterProxy
	)
	Describe("When a cluster is knocked over", func() {
		e2e.ChaosSpec(context.Background(), func() e2e.ChaosSpecInput {
			return e2e.ChaosSpecInput{
				E2EConfig:             e2eConfig,
				ClusterctlConfigPath:  clusterctlConfigPath,
				BootstrapClusterProxy: bootstrapClusterProxy,
				ArtifactFolder:        artifactFolder,
			}
		}, "teardown/*", "infraref/*")
	})
}

func ExampleDeleteClusterAndCheck() {
	var input e2e.ChaosSpecInput // As for ChaosSpec.
	It("leaves nothing behind", func(ctx context.Context) {
		// Make and test the cluster as before. Then, in place of DeleteClusterAndWait:
		cluster := types.NamespacedName{Namespace: "quick-start-k3m9x1", Name: "quick-start-p7q2zd"}
		e2e.DeleteClusterAndCheck(ctx, input, cluster)
	})
}
