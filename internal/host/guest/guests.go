// Package guest simulates what runs on a cloud's machines: a workload cluster's API server and etcd, built on
// Cluster API's in-memory packages, with kubelets, a scheduler and a CSI driver. It follows the cloud's inventory,
// and reads the management cluster only for what user data would tell a machine as it boots.
package guest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	inmemory "sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/runtime"

	"github.com/capsize-e2e/capsize/chaos"
)

// Options say how the guests reach what is outside them.
type Options struct {
	Management Management
	// Listen opens an endpoint.
	Listen func(ctx context.Context, endpoint netip.AddrPort) (net.Listener, error)
	// KubeletHangs is asked at each heartbeat.
	KubeletHangs func(cluster, node string) bool
	// Disks is optional. Without it, no claim is ever bound.
	Disks Disks
	// RegistersDeadNodes is a bug to catch: a Node that is deleted comes back, even after its machine has gone.
	RegistersDeadNodes bool
	// KeepsFirstVersion is another: every machine boots the image that its cluster's first one had.
	KeepsFirstVersion bool
}

// Guests runs a guest for each machine that is on, and serves each endpoint.
type Guests struct {
	options Options
	store   inmemory.Manager

	// Only Follow changes these.
	inventory []chaos.Resource
	running   map[string]*guest
	endpoints map[netip.AddrPort]*endpoint
	waiting   map[string]obstacle

	// mu guards clusters against the endpoints, which read it for each connection.
	mu       sync.Mutex
	clusters map[string]*cluster
}

// An obstacle is why a resource has not booted.
type obstacle struct{ cluster, reason string }

// A guest runs on one resource.
type guest struct {
	cluster *cluster
	// host is nil for a managed control plane, and stopServing for a worker.
	host        *host
	stopServing func()
}

// New returns guests that last until ctx ends.
func New(ctx context.Context, options Options) (*Guests, error) {
	store := inmemory.NewManager(scheme.Scheme)
	if err := store.Start(ctx); err != nil {
		return nil, fmt.Errorf("starting the guests' store: %w", err)
	}
	g := &Guests{
		options:   options,
		store:     store,
		running:   map[string]*guest{},
		endpoints: map[netip.AddrPort]*endpoint{},
		waiting:   map[string]obstacle{},
		clusters:  map[string]*cluster{},
	}
	return g, nil
}

// Follow boots and halts guests, and opens and cuts endpoints, to match an inventory. What it starts lasts until
// ctx ends. A machine that cannot boot yet is tried again at the next call. An error means that the inventory
// cannot be simulated. Calls must not overlap.
func (g *Guests) Follow(ctx context.Context, inventory []chaos.Resource) error {
	listing, err := readInventory(inventory)
	if err != nil {
		return err
	}
	g.inventory = inventory
	if err := g.followEndpoints(ctx, listing.endpoints); err != nil {
		return err
	}

	wanted := map[string]bool{}
	for _, resource := range g.oneForEachNode(listing.machines) {
		wanted[keyOf(resource)] = true
		if g.running[keyOf(resource)] == nil {
			g.tryToBoot(ctx, resource)
		}
	}
	maps.DeleteFunc(g.waiting, func(key string, _ obstacle) bool { return !wanted[key] })
	// Halting comes last, so that a cluster outlives the replacement of its only machine.
	for key := range g.running {
		if !wanted[key] {
			g.halt(ctx, key)
		}
	}
	return nil
}

// oneForEachNode leaves out duplicates, since only one machine can have a Node's name. It keeps the one that the
// Machine knows of. The others still count in the inventory, which is where a duplicate is judged.
func (g *Guests) oneForEachNode(machines []chaos.Resource) []chaos.Resource {
	var kept []chaos.Resource
	for _, resource := range machines {
		rival := slices.IndexFunc(kept, func(other chaos.Resource) bool {
			return resource.Machine != "" && other.Machine == resource.Machine && other.Cluster == resource.Cluster
		})
		switch {
		case rival < 0:
			kept = append(kept, resource)
		case g.claimOf(resource) > g.claimOf(kept[rival]):
			kept[rival] = resource
		}
	}
	return kept
}

// claimOf ranks the machines that want one Node's name.
func (g *Guests) claimOf(resource chaos.Resource) int {
	const none, hasIt, isTheMachines = 0, 1, 2
	machine, err := g.options.Management.Machine(resource.Cluster, resource.Machine)
	switch {
	case err == nil && machine.ProviderID == resource.ProviderID:
		return isTheMachines
	case g.running[keyOf(resource)] != nil:
		return hasIt
	default:
		return none
	}
}

func (g *Guests) tryToBoot(ctx context.Context, resource chaos.Resource) {
	logger := logr.FromContextOrDiscard(ctx)
	key := keyOf(resource)
	booted, err := g.boot(ctx, resource)
	if err != nil {
		if g.waiting[key].reason != err.Error() {
			logger.Info("Waiting to boot", "cluster", resource.Cluster, "resource", key, "reason", err.Error())
		}
		g.waiting[key] = obstacle{cluster: resource.Cluster, reason: err.Error()}
		return
	}
	logger.Info("Booted", "cluster", resource.Cluster, "resource", key)
	delete(g.waiting, key)
	g.running[key] = booted
}

func (g *Guests) boot(ctx context.Context, resource chaos.Resource) (*guest, error) {
	h, err := g.hostOf(resource)
	if err != nil {
		return nil, err
	}
	servesAPI := h == nil || h.controlPlane
	c := g.cluster(resource.Cluster)
	if c == nil && servesAPI {
		c, err = g.initCluster(ctx, resource.Cluster)
		if err != nil {
			return nil, err
		}
	}
	if !servesAPI && (c == nil || c.apiServers.oldest() == "") {
		return nil, errors.New("there is no control plane to join")
	}

	booted := &guest{cluster: c, host: h}
	if h != nil {
		if err := c.join(ctx, h); err != nil {
			return nil, err
		}
	}
	if servesAPI {
		booted.stopServing, err = c.serve(ctx)
	}
	return booted, err
}

// hostOf returns nil for a managed control plane, which has no Node.
func (g *Guests) hostOf(resource chaos.Resource) (*host, error) {
	if resource.ManagedControlPlane {
		return nil, nil
	}
	h := &host{id: resource.ID, node: nodeOf(resource), providerID: resource.ProviderID}
	if resource.Machine == "" {
		return h, nil // It is a worker of a pool.
	}
	machine, err := g.options.Management.Machine(resource.Cluster, resource.Machine)
	if err != nil {
		return nil, err
	}
	h.version = machine.Version
	h.controlPlane = machine.ControlPlane
	return h, nil
}

// halt ends a cluster with its last guest.
func (g *Guests) halt(ctx context.Context, key string) {
	halted := g.running[key]
	delete(g.running, key)
	c := halted.cluster
	if halted.stopServing != nil {
		halted.stopServing()
	}
	if halted.host != nil {
		c.powerOff(halted.host)
	}
	logr.FromContextOrDiscard(ctx).Info("Halted", "cluster", c.name, "resource", key)

	for _, other := range g.running {
		if other.cluster == c {
			return
		}
	}
	c.stop()
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.clusters, c.name)
}

// cluster returns nil for one that has no guest.
func (g *Guests) cluster(name string) *cluster {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.clusters[name]
}

// initCluster does what kubeadm init does.
func (g *Guests) initCluster(ctx context.Context, name string) (*cluster, error) {
	config, err := g.options.Management.Cluster(ctx, name)
	if err != nil {
		return nil, err
	}
	// A managed control plane has its address before the Cluster learns of it.
	if listed := g.openEndpointsOf(name); config.Endpoint == "" && len(listed) > 0 {
		config.Endpoint = listed[0]
	}
	if config.Endpoint == "" {
		return nil, errors.New("the cluster has no endpoint to put in its certificate")
	}
	g.store.AddResourceGroup(name)
	c := &cluster{
		Guests:        g,
		Client:        g.store.GetResourceGroup(name).GetClient(),
		ClusterConfig: config,
		name:          name,
		hosts:         map[string]*host{},
	}
	if err := c.createAll(ctx, kubeadmObjects()...); err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	c.stop = func() {
		cancel()
		g.store.DeleteResourceGroup(name)
	}
	go c.runControllers(running)

	g.mu.Lock()
	defer g.mu.Unlock()
	g.clusters[name] = c
	return c, nil
}
