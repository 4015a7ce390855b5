package chaos

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Fault is one injection. The runner puts a time limit on each call.
type Fault interface {
	Inject(ctx context.Context, t Target) error
	// Verify blocks until it has seen the fault take effect.
	// If it returns an error the run is inconclusive.
	Verify(ctx context.Context, t Target) error
	// Undo is called once, even after a failed Inject or when the cluster is gone.
	Undo(ctx context.Context, t Target) error
}

// ErrRefused is what Inject wraps when the provider refused the fault on purpose.
// It counts as proof only for a profile whose endpoint policy is "block".
var ErrRefused = errors.New("the provider refused the fault")

// A Definition makes a fault available to scenarios under a name.
type Definition struct {
	Name string
	// Params gives the allowed values of each parameter. The first is the default.
	Params map[string][]string
	// Armed marks a deferred fault, which takes effect only when something triggers it. Its Verify starts
	// after Inject and runs beside the later steps. A confirm step, or the next lift or expect, waits for it.
	// The step of any other fault waits for Verify itself.
	Armed bool
	// Shared marks a fault that disturbs other clusters, so its scenarios run alone.
	Shared bool
	// Fixture marks set-up that scenarios rely on, such as a volume.
	// It stays in place until the verdict is fixed.
	Fixture bool
	// New returns a fault, given a value for every parameter.
	New func(params map[string]string) Fault
}

// A Target is the scenario's cluster as a fault sees it.
// Only Capsize implements it, and methods may be added.
type Target interface {
	// Clusters names the scenario's clusters; most have one. The names are unique to the run.
	Clusters() []types.NamespacedName
	// Management is a client for the management cluster.
	Management() client.Client
	// Workload is a client for the first cluster.
	Workload(ctx context.Context) (client.Client, error)
	// Objects returns the objects last seen in a role, as copies. Before the create
	// step, Manifest returns the template's own objects, for a fault to edit.
	Objects(role Role) []*unstructured.Unstructured
	// Await blocks until done, which it calls after each observed change, returns true.
	Await(ctx context.Context, done func() bool) error
	// Holds reports whether a trigger holds now.
	Holds(trigger Trigger) bool
	// Inventory lists the real resources of the scenario's clusters now.
	Inventory(ctx context.Context) ([]Resource, error)
}

// A Resource is something real that a provider made: a VM, a disk, a load balancer.
type Resource struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Cluster is the name of the owning Cluster, if that is known.
	Cluster string `json:"cluster,omitempty"`
	// Machine is set only on the one resource that backs a Machine, to its name.
	Machine string `json:"machine,omitempty"`
	// UserData marks a user's disk, which must outlive the cluster.
	UserData bool `json:"userData,omitempty"`
	// AttachedTo is, for a disk, the name of the Machine that it is attached to.
	AttachedTo string `json:"attachedTo,omitempty"`

	// The rest is for an inventory command to print, when its profile has simulatedMachines.
	// An inventory that is a Go function drives no simulation.

	// ProviderID makes it a machine, whose Node has this spec.providerID.
	ProviderID string `json:"providerID,omitempty"`
	// Endpoint is the IP address and port at which it leads to its cluster's API servers, as a load balancer does.
	Endpoint string `json:"endpoint,omitempty"`
	// ManagedControlPlane makes it an API server that the cloud runs, with no Machine and no Node.
	ManagedControlPlane bool `json:"managedControlPlane,omitempty"`
	// Off means that it exists but does not run, such as a VM that is still being made.
	Off bool `json:"off,omitempty"`
}
