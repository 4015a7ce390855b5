package framework

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
)

// A Provider holds what the contract cannot tell about the provider under test.
// Only Name and a default template are required.
type Provider struct {
	Name string
	// Templates maps flavors to cluster templates in clusterctl's format. Scenarios
	// ask for "default" and, for a ClusterClass, "topology". A ClusterClass that a
	// template names and lacks comes from the entry "clusterclass-NAME".
	Templates map[string][]byte
	// Inventory lists the provider's real resources. It must ask the infrastructure
	// itself, never the provider's Kubernetes objects. Without it the cloud is not checked.
	// It may list up to 100,000.
	Inventory func(context.Context) ([]chaos.Resource, error)
	// Faults adds faults, or supplies built-in ones that need a provider, such as "destroy-endpoint".
	Faults []chaos.Definition
	// Claim, if set, gives each cluster something of its own. It takes the place of a profile's.
	Claim *Claim
	// WorkloadManifests, such as a CNI's, are created in each cluster once its endpoint answers.
	WorkloadManifests [][]byte

	settings profile.Settings
}

// A Claim gives each cluster, the bystander too, something that no other may share, such as an address.
// What it makes in the management cluster is no leak.
type Claim struct {
	// Variables names those that Make must give. They need no value beforehand.
	Variables []string
	// Make is called once the namespace is prepared. Its variables override all others in the cluster's template.
	Make func(ctx context.Context, cluster types.NamespacedName) (map[string]string, error)
	// Release, if set, is called once the cluster has gone, and perhaps its namespace. It is called after a
	// failed Make too. It is not called while stranded machines may still use what was claimed.
	Release func(ctx context.Context, cluster types.NamespacedName) error
}

// LoadProvider returns a built-in provider by its name, or reads a profile from a file.
func LoadProvider(nameOrFile string) (*Provider, error) {
	loaded, err := profile.Load(nameOrFile)
	if err != nil {
		return nil, err
	}
	return &Provider{
		Name:              loaded.Name,
		Templates:         loaded.Templates,
		Inventory:         loaded.Inventory,
		Faults:            loaded.Faults,
		WorkloadManifests: loaded.WorkloadManifests,
		settings:          loaded.Settings,
	}, nil
}

// Warnings describes the waivers and known issues of a provider's profile that can never apply, since they name
// no scenario among the built-in ones and own. It is no error, as the scenario may be in a file that is not at hand.
func (p *Provider) Warnings(own ...chaos.Scenario) ([]string, error) {
	return p.profile().Warnings(own...)
}

// profile returns the provider as it is now, since the caller may change its fields after loading it.
func (p *Provider) profile() *profile.Profile {
	return &profile.Profile{
		Name:              p.Name,
		Templates:         p.Templates,
		Inventory:         p.Inventory,
		Faults:            p.Faults,
		Claim:             (*runner.Claim)(p.Claim),
		WorkloadManifests: p.WorkloadManifests,
		Settings:          p.settings,
	}
}
