package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// endpointGrace is how long an endpoint must stay down beside a live control plane
// machine. It covers the gap between a probe and the watch event that explains it.
const endpointGrace = 3 * time.Second

// order: the infrastructure cluster outlives the Machines, and the endpoint the control plane.
func order() invariant {
	return invariant{name: chaos.Order, everyRun: runRules{violations: wentOutOfOrder}}
}

func wentOutOfOrder(t *timeline.Timeline) []Violation {
	var violations []Violation
	for _, s := range endsOfLives(t) {
		violations = append(violations, infraClusterWentFirst(s)...)
	}
	return append(violations, endpointWentFirst(t)...)
}

func infraClusterWentFirst(s *timeline.State) []Violation {
	var violations []Violation
	for _, cluster := range s.InRole(chaos.Cluster) {
		infra := s.Resolve(cluster.Namespace, cluster.Infrastructure)
		if infra == nil || !infra.Gone {
			continue
		}
		outlived := 0
		for _, m := range s.InRole(chaos.Machine) {
			cameBefore := m.FirstRevision < infra.Revision
			wentAfter := !m.Gone || m.Revision > infra.Revision
			if m.Cluster == cluster.Name && cameBefore && wentAfter {
				outlived++
			}
		}
		if outlived == 0 {
			continue
		}
		violations = append(violations, Violation{
			Invariant: chaos.Order,
			Object:    infra.String(),
			Kind:      infra.Kind,
			Reason:    "InfraClusterWentFirst",
			Message:   fmt.Sprintf("the provider let it go before %d of the cluster's Machines", outlived),
		})
	}
	return violations
}

func endpointWentFirst(t *timeline.Timeline) []Violation {
	var violations []Violation
	for _, cluster := range t.Clusters {
		outage := earlyOutage(t, cluster)
		if outage == nil {
			continue
		}
		violations = append(violations, Violation{
			Invariant: chaos.Order,
			Object:    outage.infra.String(),
			Kind:      outage.infra.Kind,
			Reason:    "EndpointWentFirst",
			Message:   "the endpoint " + outage.address + " stopped answering while a control plane machine still ran",
			doubt:     outage.doubt(t),
		})
	}
	return violations
}

// A teardownOutage is a run of failed probes while a cluster is being taken down.
type teardownOutage struct {
	infra    *timeline.Tracked
	address  string
	from, to time.Duration
	// refused means that some probe got an error, and not just no answer in time.
	refused bool
}

// doubt allows for a watch that was late, and for an API server that was only slow.
func (o *teardownOutage) doubt(t *timeline.Timeline) string {
	load := loadDuring(t, o.from, o.to)
	if o.refused && !load.stalled() {
		return ""
	}
	return load.overwhelmed()
}

// earlyOutage returns the first outage that lasted beside a running control plane machine, or nil.
func earlyOutage(t *timeline.Timeline, cluster string) *teardownOutage {
	var current, found *teardownOutage
	var lastAnswer time.Duration
	var cascaded bool
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		cascaded = cascaded || takesEndpoint(e.Action)
		if startsOver(e) {
			cascaded = false
			lastAnswer = 0
		}
		if e.Probe == nil || e.Probe.Cluster != cluster {
			return
		}
		if e.Probe.Error == "" {
			lastAnswer = e.At
			current = nil
			return
		}
		infra := deletingBeforeControlPlane(s, cluster)
		excused := cascaded || downByFault(s, lastAnswer)
		if lastAnswer == 0 || infra == nil || excused {
			current = nil
			return
		}
		if current == nil {
			current = &teardownOutage{infra: infra, address: e.Probe.Address, from: e.At}
		}
		current.to = e.At
		// Revision 0 does not say whether a probe timed out.
		if t.Revision > 0 && !e.Probe.TimedOut {
			current.refused = true
		}
		if found == nil && current.to-current.from >= endpointGrace {
			found = current
		}
	})
	return found
}

// takesEndpoint holds for a delete after which Kubernetes itself removes what serves the endpoint.
func takesEndpoint(a *timeline.Action) bool {
	workers := []chaos.Role{chaos.MachineDeployment, chaos.MachineSet, chaos.WorkerMachine}
	return a != nil && a.Cascade && !slices.Contains(workers, chaos.Role(a.Subject))
}

// downByFault holds if a fault destroyed the endpoint, and it has not answered since.
func downByFault(s *timeline.State, lastAnswer time.Duration) bool {
	return slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool {
		answered := in.Proved > 0 && lastAnswer > in.Proved
		return in.Effect == timeline.CutsEndpoint && in.Refused == 0 && !answered
	})
}

// deletingBeforeControlPlane returns a cluster's infrastructure object if the cluster is
// being taken down while its control plane should still be serving.
func deletingBeforeControlPlane(s *timeline.State, name string) *timeline.Tracked {
	for _, cluster := range s.InRole(chaos.Cluster) {
		infra := s.Resolve(cluster.Namespace, cluster.Infrastructure)
		if cluster.Name != name || infra == nil {
			continue
		}
		deleting := cluster.Leaving() || infra.Leaving()
		if deleting && s.ControlPlaneOf(name).HasQuorum() {
			return infra
		}
	}
	return nil
}
