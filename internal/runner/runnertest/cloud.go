package runnertest

import (
	"context"
	"slices"
	"sync"

	"github.com/capsize-e2e/capsize/chaos"
)

// The kinds of resource in a Cloud. A VM's ID is its Machine's name, and a load balancer's is its Cluster's.
const (
	VM           = "VM"
	LoadBalancer = "LoadBalancer"
)

// A Cloud holds what the simulated provider has made. An endpoint answers while its load balancer is here.
type Cloud struct {
	mu        sync.Mutex
	resources []chaos.Resource
}

// Add adds a resource, unless it is there.
func (c *Cloud) Add(resource chaos.Resource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.resources, resource) {
		c.resources = append(c.resources, resource)
	}
}

// Remove removes a resource, if it is there.
func (c *Cloud) Remove(kind, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resources = slices.DeleteFunc(c.resources, func(r chaos.Resource) bool { return r.Kind == kind && r.ID == id })
}

// Has reports whether a resource is there.
func (c *Cloud) Has(kind, id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.resources, func(r chaos.Resource) bool { return r.Kind == kind && r.ID == id })
}

// Inventory is the simulated provider's inventory.
func (c *Cloud) Inventory(context.Context) ([]chaos.Resource, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.resources), nil
}
