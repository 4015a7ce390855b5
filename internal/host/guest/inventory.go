package guest

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
)

// A listing is the part of an inventory that runs.
type listing struct {
	// machines includes the managed control planes.
	machines  []chaos.Resource
	endpoints map[netip.AddrPort]listedEndpoint
}

type listedEndpoint struct {
	cluster string
	// holders are the resources that have the address. Several machines can share a virtual IP.
	holders sets.Set[string]
}

func keyOf(resource chaos.Resource) string { return resource.Kind + " " + resource.ID }

func nodeOf(resource chaos.Resource) string {
	return cmp.Or(resource.Machine, resource.Name, resource.ID)
}

func readInventory(inventory []chaos.Resource) (listing, error) {
	l := listing{endpoints: map[netip.AddrPort]listedEndpoint{}}
	for _, resource := range inventory {
		if resource.Off {
			continue
		}
		if err := l.add(resource); err != nil {
			return l, fmt.Errorf("the inventory lists %q, %w", keyOf(resource), err)
		}
	}
	return l, nil
}

func (l *listing) add(resource chaos.Resource) error {
	isMachine := resource.ProviderID != "" || resource.ManagedControlPlane
	switch {
	case resource.Machine != "" && resource.ProviderID == "":
		return errors.New("which backs a Machine and has no providerID for its Node")
	case !isMachine && resource.Endpoint == "":
		return nil
	case resource.Cluster == "":
		return errors.New("which is a machine or has an endpoint, and names no cluster")
	}
	if isMachine {
		l.machines = append(l.machines, resource)
	}
	if resource.Endpoint == "" {
		return nil
	}
	return l.addEndpoint(resource)
}

func (l *listing) addEndpoint(resource chaos.Resource) error {
	address, err := netip.ParseAddrPort(resource.Endpoint)
	if err != nil || address.Port() == 0 || address.Addr().IsUnspecified() {
		const format = `whose endpoint %q is not an IP address and a port, such as "127.80.0.1:6443"`
		return fmt.Errorf(format, resource.Endpoint)
	}
	listed, found := l.endpoints[address]
	if !found {
		listed = listedEndpoint{cluster: resource.Cluster, holders: sets.New[string]()}
		l.endpoints[address] = listed
	}
	if listed.cluster != resource.Cluster {
		return fmt.Errorf("whose endpoint %s the cluster %q has too", address, listed.cluster)
	}
	listed.holders.Insert(keyOf(resource))
	return nil
}
