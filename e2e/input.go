package e2e

import (
	"context"
	"errors"
	"maps"
	"path/filepath"

	"k8s.io/utils/ptr"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
)

// ChaosSpecInput has the fields of Cluster API's own spec inputs, and a few more.
// E2EConfig, BootstrapClusterProxy and ArtifactFolder are required.
type ChaosSpecInput struct {
	E2EConfig *clusterctl.E2EConfig
	// ClusterctlConfigPath leads to the templates and variables. Without it they come from E2EConfig.
	ClusterctlConfigPath  string
	BootstrapClusterProxy capi.ClusterProxy
	// ArtifactFolder gets a folder named capsize.
	ArtifactFolder string
	SkipCleanup    bool

	// InfrastructureProvider is NAME or NAME:VERSION. It is needed if the config has several.
	InfrastructureProvider *string
	// Flavor is the template of every scenario but the one that asks for "topology".
	Flavor *string
	// The counts are 1 by default. A scenario that needs its own keeps them.
	ControlPlaneMachineCount, WorkerMachineCount *int64
	// PostNamespaceCreated prepares each new namespace. What it makes is no leak.
	PostNamespaceCreated func(managementClusterProxy capi.ClusterProxy, workloadClusterNamespace string)

	// Inventory lists the provider's real resources. It must ask the infrastructure itself.
	// Without it the cloud is not checked.
	Inventory func(context.Context) ([]chaos.Resource, error)
	// Faults adds faults, or supplies built-in ones that need a provider, such as "destroy-endpoint".
	Faults []chaos.Definition
	// Profile is a file with waivers, allowed leftovers, known issues or commands. Its
	// templates stand where the repository has none.
	Profile string

	// These opt in to scenarios whose faults reach beyond their namespace, and to those
	// that may leave real machines behind.
	AllowSharedFaults, AllowStranding bool
	// ForceCleanup strips finalizers after a hang, which strands real machines.
	ForceCleanup bool
}

// options needs no template, unless it is to make clusters.
func (in ChaosSpecInput) options(templates bool) (framework.Options, error) {
	if in.E2EConfig == nil || in.BootstrapClusterProxy == nil || in.ArtifactFolder == "" {
		return framework.Options{}, errors.New("the input needs E2EConfig, BootstrapClusterProxy and ArtifactFolder")
	}
	configured, version, err := infrastructure(in.E2EConfig, ptr.Deref(in.InfrastructureProvider, ""))
	if err != nil {
		return framework.Options{}, err
	}
	provider := &framework.Provider{Name: configured.Name, Templates: map[string][]byte{}}
	if in.Profile != "" {
		if provider, err = framework.LoadProvider(in.Profile); err != nil {
			return framework.Options{}, err
		}
	}
	if provider.Faults = append(provider.Faults, in.Faults...); in.Inventory != nil {
		provider.Inventory = in.Inventory
	}
	options := framework.Options{Backend: framework.Existing, Kubeconfig: in.BootstrapClusterProxy.GetKubeconfigPath(), Providers: []*framework.Provider{provider},
		Config:    framework.Config{Intervals: in.E2EConfig.Intervals, Variables: in.E2EConfig.Variables},
		Artifacts: filepath.Join(in.ArtifactFolder, "capsize"), SkipCleanup: in.SkipCleanup,
		AllowSharedFaults: in.AllowSharedFaults, AllowStranding: in.AllowStranding, ForceCleanup: in.ForceCleanup, Progress: progress, Repeat: repeat}
	if in.PostNamespaceCreated != nil {
		options.NamespaceCreated = func(_ context.Context, namespace string) error {
			in.PostNamespaceCreated(in.BootstrapClusterProxy, namespace)
			return nil
		}
	}
	source, err := openRepository(in.ClusterctlConfigPath, configured, version)
	if err != nil {
		return options, err
	}
	options.Config.Variables = map[string]string{}
	maps.Copy(options.Config.Variables, in.E2EConfig.Variables)
	maps.Copy(options.Config.Variables, source.variables)
	if !templates {
		return options, nil
	}
	return options, source.addTemplates(provider, in.Flavor)
}

func (in ChaosSpecInput) reshape(s chaos.Scenario) chaos.Scenario {
	if s.Cluster.ControlPlaneMachines == nil && in.ControlPlaneMachineCount != nil {
		s.Cluster.ControlPlaneMachines = new(int(*in.ControlPlaneMachineCount))
	}
	if s.Cluster.WorkerMachines == nil && in.WorkerMachineCount != nil {
		s.Cluster.WorkerMachines = new(int(*in.WorkerMachineCount))
	}
	return s
}
