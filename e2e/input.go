package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/utils/ptr"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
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
	// PostNamespaceCreated prepares each new namespace. What it makes is no leak. A variable that it writes
	// to the file ClusterctlConfigPath goes in the templates of that namespace's clusters.
	PostNamespaceCreated func(managementClusterProxy capi.ClusterProxy, workloadClusterNamespace string)
	// Claim gives each cluster something of its own, such as an address, even where two share a namespace.
	// With it, the file ClusterctlConfigPath is read only once.
	Claim *framework.Claim
	// CNIManifestPath is a file whose objects are created in each cluster once its endpoint answers.
	CNIManifestPath string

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

// scenarioOptions returns the options of a run that makes clusters.
func (in ChaosSpecInput) scenarioOptions() (framework.Options, error) {
	options, source, err := in.load()
	if err != nil {
		return framework.Options{}, err
	}
	if err := source.addTemplates(options.Providers[0], in.Flavor); err != nil {
		return framework.Options{}, err
	}
	return options, nil
}

// load returns options that lack the templates, and the repository that holds those.
func (in ChaosSpecInput) load() (framework.Options, repository, error) {
	if in.E2EConfig == nil || in.BootstrapClusterProxy == nil || in.ArtifactFolder == "" {
		err := errors.New("the input needs E2EConfig, BootstrapClusterProxy and ArtifactFolder")
		return framework.Options{}, repository{}, err
	}
	configured, version, err := infrastructure(in.E2EConfig, ptr.Deref(in.InfrastructureProvider, ""))
	if err != nil {
		return framework.Options{}, repository{}, err
	}
	provider, err := in.provider(configured.Name)
	if err != nil {
		return framework.Options{}, repository{}, err
	}
	source, err := openRepository(in.ClusterctlConfigPath, configured, version)
	if err != nil {
		return framework.Options{}, repository{}, err
	}
	options := framework.Options{
		Backend:   framework.Existing,
		Providers: []*framework.Provider{provider},
		Config: framework.Config{
			Intervals: in.E2EConfig.Intervals,
			Variables: profile.Merge(in.E2EConfig.Variables, source.variables),
		},
		Kubeconfig:        in.BootstrapClusterProxy.GetKubeconfigPath(),
		Artifacts:         filepath.Join(in.ArtifactFolder, "capsize"),
		SkipCleanup:       in.SkipCleanup,
		AllowSharedFaults: in.AllowSharedFaults,
		AllowStranding:    in.AllowStranding,
		ForceCleanup:      in.ForceCleanup,
		Repeat:            repeat,
		Progress:          progress,
	}
	if in.PostNamespaceCreated != nil {
		options.NamespaceCreated = func(_ context.Context, namespace string) error {
			in.PostNamespaceCreated(in.BootstrapClusterProxy, namespace)
			return nil
		}
	}
	return options, source, nil
}

// provider lays the input's inventory and faults over its profile. With no profile it gets the given name.
func (in ChaosSpecInput) provider(name string) (*framework.Provider, error) {
	provider := &framework.Provider{Name: name, Templates: map[string][]byte{}}
	if in.Profile != "" {
		loaded, err := framework.LoadProvider(in.Profile)
		if err != nil {
			return nil, err
		}
		provider = loaded
	}
	provider.Faults = append(provider.Faults, in.Faults...)
	if in.Inventory != nil {
		provider.Inventory = in.Inventory
	}
	provider.Claim = in.Claim
	if in.CNIManifestPath != "" {
		manifests, err := yamlfile.ReadFile(in.CNIManifestPath)
		if err != nil {
			return nil, fmt.Errorf("reading the CNI's manifests: %w", err)
		}
		provider.WorkloadManifests = append(provider.WorkloadManifests, manifests)
	}
	return provider, nil
}

// reshape gives a scenario the input's machine counts, unless it has its own.
func (in ChaosSpecInput) reshape(s chaos.Scenario) chaos.Scenario {
	if s.Cluster.ControlPlaneMachines == nil && in.ControlPlaneMachineCount != nil {
		s.Cluster.ControlPlaneMachines = new(int(*in.ControlPlaneMachineCount))
	}
	if s.Cluster.WorkerMachines == nil && in.WorkerMachineCount != nil {
		s.Cluster.WorkerMachines = new(int(*in.WorkerMachineCount))
	}
	return s
}
