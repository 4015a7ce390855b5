package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Outage is a stretch in which an endpoint that had answered did not, before teardown.
type Outage struct {
	Address        string
	From, Length   time.Duration
	Recovered      bool
	AddressChanged bool
}

func outages(t *timeline.Timeline) []Outage {
	var all []Outage
	for _, name := range t.Clusters {
		var answered string
		open := -1
		t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
			if e.Probe == nil || e.Probe.Cluster != name || clusterGone(s, name) {
				return
			}
			up := e.Probe.Error == ""
			if open < 0 && !up && answered != "" && !tearingDown(s) {
				open, all = len(all), append(all, Outage{Address: answered, From: e.At})
			}
			if open >= 0 {
				o := &all[open]
				o.Length, o.Recovered = e.At-o.From, up
				o.AddressChanged = o.AddressChanged || slices.ContainsFunc(endpointHolders(s), func(h *timeline.Tracked) bool {
					return h.Cluster == name && h.Endpoint != "" && h.Endpoint != o.Address
				})
			}
			if up {
				answered, open = e.Probe.Address, -1
			}
		})
	}
	return all
}

func clusterGone(s *timeline.State, name string) bool {
	return slices.ContainsFunc(s.InRole(chaos.Cluster), func(c *timeline.Tracked) bool { return c.Name == name && c.Gone })
}

func tearingDown(s *timeline.State) bool {
	return slices.ContainsFunc(slices.Concat(s.InRole(chaos.Namespace), s.InRole(chaos.Cluster)), (*timeline.Tracked).Leaving)
}

// endpointHolders includes more than the Cluster, because core copies the address to it only once.
func endpointHolders(s *timeline.State) []*timeline.Tracked {
	return slices.Concat(s.InRole(chaos.Cluster), s.InRole(chaos.InfraCluster), s.InRole(chaos.ControlPlane))
}

func sameEndpoint(t *timeline.Timeline) []Violation {
	var violations []Violation
	for _, holder := range endpointHolders(t.Replay(t.Duration(), nil)) {
		var first string
		for _, e := range t.Events {
			if e.Object == nil || e.Object.UID != holder.UID || e.Object.Endpoint == "" || e.Object.Endpoint == first {
				continue
			}
			if first != "" {
				violations = append(violations, Violation{Invariant: chaos.SameEndpoint, Object: holder.String(), Kind: holder.Kind, Reason: "AddressChanged",
					Message: fmt.Sprintf("the control plane address changed from %s to %s", first, e.Object.Endpoint)})
				break
			}
			first = e.Object.Endpoint
		}
	}
	return violations
}

// notRefused holds a provider whose policy is to block the loss of its endpoint to that policy.
func notRefused(t *timeline.Timeline) []Violation {
	s := t.Replay(t.Duration(), nil)
	destroyed := slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool {
		return in.Effect == timeline.CutsEndpoint && in.Proved > 0
	})
	if t.Policy.Endpoint != policy.Block || !destroyed {
		return nil
	}
	kind, object := subject(s, chaos.Cluster)
	return []Violation{{Invariant: chaos.Recovers, Object: object, Kind: kind, Reason: "NotRefused",
		Message: "the profile's endpoint policy is block, but the endpoint could be destroyed"}}
}
