package faults

import (
	"context"
	"net"

	"github.com/capsize-e2e/capsize/internal/kube"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Access is what built-in faults need of the runner beyond the public chaos.Target.
type Access interface {
	chaos.Target
	// KillController kills a controller and returns once it is dead.
	KillController(ctx context.Context, name string) error
	// Manager turns a step's name for a manager into one that the management cluster knows.
	Manager(name string) string
	// RunsProcesses holds if the managers are processes of the local backend, and not pods.
	RunsProcesses() bool
	// Find returns the query for a target, in the cluster and the namespace that a step gives.
	Find(ctx context.Context, step chaos.Step, target chaos.Role) (kube.Query, error)
	// SharedEntries lists the keys that name these clusters in objects that they do not own.
	SharedEntries(ctx context.Context) ([]string, error)
	// InventoryWhenDeleted returns the last listing from before a Machine's deletion began, if it has.
	InventoryWhenDeleted(machine string) (resources []chaos.Resource, began bool)
	// Intercept puts a rule in force in the proxy, or lifts it.
	Intercept(ctx context.Context, rule hostapi.Rule, inForce bool) error
	// Injection returns the number of the injection that is being made.
	Injection() int
	// Unharmed returns the objects in a role that no step has deleted or aimed a fault at.
	Unharmed(role chaos.Role) []*unstructured.Unstructured
	// EndpointAnswers reports whether the first cluster's endpoint answered its latest probe.
	EndpointAnswers() bool
	// Wrote reports whether a recorded write passes a test.
	Wrote(test func(timeline.Write) bool) bool
	// Kubeconfig returns the path of the management cluster's kubeconfig.
	Kubeconfig() string
	// Exports returns the variables that say where the helpers are.
	Exports() map[string]string
	// HostAPI returns nil for a management cluster that Capsize did not start.
	HostAPI() *hostapi.Host
	// Dial connects to an address as the controllers would.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// AccessOf widens a target. Only the runner makes targets, and its own are all of this type.
func AccessOf(t chaos.Target) Access { return t.(Access) }
