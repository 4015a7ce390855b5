package guest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Troubles says why a cluster is not whole, as of the last call to Follow. It must not overlap with one.
func (g *Guests) Troubles(cluster string) []string {
	var troubles []string
	for _, key := range slices.Sorted(maps.Keys(g.waiting)) {
		if wait := g.waiting[key]; wait.cluster == cluster {
			troubles = append(troubles, fmt.Sprintf("%s cannot boot: %s", key, wait.reason))
		}
	}
	if len(troubles) == 0 && g.cluster(cluster) == nil {
		const format = "the inventory lists nothing that is on, has a providerID and has %q as its cluster"
		troubles = append(troubles, fmt.Sprintf(format, cluster))
	}
	troubles = append(troubles, g.passedOver(cluster)...)
	if trouble := g.endpointTrouble(cluster); trouble != "" {
		troubles = append(troubles, trouble)
	}
	return append(troubles, g.providerIDTroubles(cluster)...)
}

// passedOver names the resources that seem to be the cluster's, and are not simulated as part of it.
func (g *Guests) passedOver(cluster string) []string {
	var troubles []string
	for _, resource := range g.inventory {
		isSimulated := resource.ProviderID != "" || resource.ManagedControlPlane || resource.Endpoint != ""
		if !isSimulated || !strings.Contains(resource.Cluster, cluster) {
			continue
		}
		if resource.Cluster != cluster {
			troubles = append(troubles, fmt.Sprintf("%s has %q as its cluster", keyOf(resource), resource.Cluster))
		} else if resource.Off {
			troubles = append(troubles, keyOf(resource)+" is off")
		}
	}
	return troubles
}

func (g *Guests) endpointTrouble(cluster string) string {
	listed := g.openEndpointsOf(cluster)
	if len(listed) == 0 {
		return fmt.Sprintf("the inventory lists nothing that is on, has an endpoint and has %q as its cluster", cluster)
	}
	c := g.cluster(cluster)
	if c == nil || slices.Contains(listed, c.Endpoint) {
		return ""
	}
	return fmt.Sprintf("the Cluster's endpoint is %s, and the inventory has %s", c.Endpoint, listed[0])
}

func (g *Guests) providerIDTroubles(cluster string) []string {
	var troubles []string
	for _, key := range slices.Sorted(maps.Keys(g.running)) {
		h := g.running[key].host
		if h == nil || g.running[key].cluster.name != cluster {
			continue
		}
		machine, err := g.options.Management.Machine(cluster, h.node)
		if err == nil && machine.ProviderID != "" && machine.ProviderID != h.providerID {
			const format = "the Machine %s has the providerID %q, and the inventory has %q"
			troubles = append(troubles, fmt.Sprintf(format, h.node, machine.ProviderID, h.providerID))
		}
	}
	return troubles
}
