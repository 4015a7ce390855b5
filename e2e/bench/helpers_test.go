//go:build e2e && linux

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/install"
)

// withHelpers times lifecycles as a provider's suite runs them.
func withHelpers(ctx context.Context, count, width int) time.Duration {
	dir := GinkgoT().TempDir()
	provider, err := framework.LoadProvider("capd-inmemory")
	Expect(err).NotTo(HaveOccurred())
	env, err := framework.Start(ctx, framework.Options{
		Providers:  []*framework.Provider{provider},
		Executable: executable,
		Artifacts:  dir,
	})
	Expect(err).NotTo(HaveOccurred())
	defer func() { Expect(env.Close(ctx)).To(Succeed()) }()
	scheme := runtime.NewScheme()
	capi.TryAddDefaultSchemes(scheme)
	config := repository(ctx, dir, provider.Templates["default"])

	// clusterctl keeps a template's variables in global state, so goroutines would take each other's cluster names.
	names := make([]string, count)
	templates := make([][]byte, count)
	for n := range count {
		names[n] = fmt.Sprint("bench-", n)
		templates[n] = render(ctx, env.Kubeconfig(), config, filepath.Join(dir, names[n]), names[n])
	}

	started := time.Now()
	var finished atomic.Int64
	var running errgroup.Group
	running.SetLimit(width)
	for n := range count {
		running.Go(func() error {
			defer GinkgoRecover()
			// A proxy each, as each of Ginkgo's processes would have.
			proxy := capi.NewClusterProxy("bootstrap", env.Kubeconfig(), scheme)
			createAndDelete(ctx, proxy, config, names[n], templates[n])
			finished.Add(1)
			return nil
		})
	}
	Expect(running.Wait()).To(Succeed())
	// A helper's failure ends only its own goroutine, and the time of a part would pass for that of the whole.
	Expect(finished.Load()).To(BeEquivalentTo(count), "not every lifecycle ran to its end")
	return time.Since(started)
}

func render(ctx context.Context, kubeconfig, config, logDir, name string) []byte {
	return clusterctl.ConfigCluster(ctx, clusterctl.ConfigClusterInput{
		LogFolder:                logDir,
		ClusterctlConfigPath:     config,
		KubeconfigPath:           kubeconfig,
		InfrastructureProvider:   "docker:" + assets.ClusterAPIVersion,
		Namespace:                name,
		ClusterName:              name,
		KubernetesVersion:        assets.KubernetesVersion,
		ControlPlaneMachineCount: new(int64(1)),
		WorkerMachineCount:       new(int64(1)),
	})
}

// createAndDelete is one lifecycle, with the intervals of Cluster API's test/e2e/config/docker.yaml.
func createAndDelete(ctx context.Context, proxy capi.ClusterProxy, config, name string, template []byte) {
	capi.CreateNamespace(ctx, capi.CreateNamespaceInput{Creator: proxy.GetClient(), Name: name}, "40s", "10s")
	made := &clusterctl.ApplyCustomClusterTemplateAndWaitResult{}
	clusterctl.ApplyCustomClusterTemplateAndWait(ctx, clusterctl.ApplyCustomClusterTemplateAndWaitInput{
		ClusterProxy:                 proxy,
		CustomTemplateYAML:           template,
		Namespace:                    name,
		ClusterName:                  name,
		WaitForClusterIntervals:      []any{"5m", "10s"},
		WaitForControlPlaneIntervals: []any{"10m", "10s"},
		WaitForMachineDeployments:    []any{"5m", "10s"},
	}, made)
	// This is what Cluster API's own specs call. Its DeleteClusterAndWait refuses every Cluster in v1.14.2.
	capi.DeleteAllClustersAndWait(ctx, capi.DeleteAllClustersAndWaitInput{
		ClusterProxy:         proxy,
		ClusterctlConfigPath: config,
		Namespace:            name,
	}, "3m", "10s")
	capi.DeleteNamespace(ctx, capi.DeleteNamespaceInput{Deleter: proxy.GetClient(), Name: name})
}

// repository holds only the template, since nothing is installed from it.
func repository(ctx context.Context, dir string, template []byte) string {
	write := func(name string, content []byte) clusterctl.Files {
		Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
		return clusterctl.Files{SourcePath: filepath.Join(dir, name), TargetName: name}
	}
	metadata := install.NewProvider("docker", "InfrastructureProvider", assets.ClusterAPIVersion, "").Metadata
	release := clusterctl.ProviderVersionSource{
		Name:  assets.ClusterAPIVersion,
		Type:  clusterctl.URLSource,
		Value: "file://" + write("components.yaml", nil).SourcePath,
		Files: []clusterctl.Files{write("cluster-template.yaml", template), write("metadata.yaml", metadata)},
	}
	provider := clusterctl.ProviderConfig{
		Name:     "docker",
		Type:     "InfrastructureProvider",
		Versions: []clusterctl.ProviderVersionSource{release},
	}
	return clusterctl.CreateRepository(ctx, clusterctl.CreateRepositoryInput{
		RepositoryFolder: filepath.Join(dir, "repository"),
		E2EConfig:        &clusterctl.E2EConfig{Providers: []clusterctl.ProviderConfig{provider}},
	})
}
