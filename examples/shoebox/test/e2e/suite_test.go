package e2e

import (
	"context"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes/scheme"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/capsize-e2e/capsize/framework"
)

const templatePath = "../../templates/cluster-template.yaml"

// The state that any Cluster API suite has.
var (
	ctx                   = context.Background()
	e2eConfig             *clusterctl.E2EConfig
	clusterctlConfigPath  string
	bootstrapClusterProxy capi.ClusterProxy
	artifactFolder        = "../../_artifacts"
	skipCleanup           bool
)

func TestE2E(t *testing.T) {
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	RunSpecs(t, "shoebox")
}

var _ = SynchronizedBeforeSuite(startManagementCluster, connectToManagementCluster)

// startManagementCluster runs once, and returns the path of a kubeconfig. Most suites make a kind cluster here,
// and a clusterctl repository. This one has no image, so it has Capsize run its manager as a process.
func startManagementCluster() []byte {
	provider, err := framework.LoadProvider("../../capsize.yaml")
	Expect(err).NotTo(HaveOccurred())
	env, err := framework.Start(ctx, framework.Options{
		Providers: []*framework.Provider{provider},
		Artifacts: artifactFolder,
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Close)
	return []byte(env.Kubeconfig())
}

// connectToManagementCluster runs in each of Ginkgo's processes.
func connectToManagementCluster(kubeconfigPath []byte) {
	e2eConfig = &clusterctl.E2EConfig{
		Providers: []clusterctl.ProviderConfig{{
			Name:  "shoebox",
			Type:  "InfrastructureProvider",
			Files: []clusterctl.Files{{SourcePath: templatePath}},
		}},
		Intervals: map[string][]string{"default/wait-delete-cluster": {"1m", "10s"}},
	}
	bootstrapClusterProxy = capi.NewClusterProxy("bootstrap", string(kubeconfigPath), scheme.Scheme)
}
