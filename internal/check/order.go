package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// endpointGrace is how long an endpoint must stay down beside a live control plane
// machine. It covers the gap between a probe and the watch event that explains it.
const endpointGrace = 3 * time.Second

func order(t *timeline.Timeline) []Violation {
	return append(infraClusterWentFirst(t.Replay(t.Duration(), nil)), endpointWentFirst(t)...)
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
			if m.Cluster == cluster.Name && m.FirstRevision < infra.Revision && (!m.Gone || m.Revision > infra.Revision) {
				outlived++
			}
		}
		if outlived > 0 {
			violations = append(violations, Violation{Invariant: chaos.Order, Object: infra.String(), Kind: infra.Kind, Reason: "InfraClusterWentFirst",
				Message: fmt.Sprintf("the provider let it go before %d of the cluster's Machines", outlived)})
		}
	}
	return violations
}

func endpointWentFirst(t *timeline.Timeline) []Violation {
	var violations []Violation
	for _, name := range t.Clusters {
		var answered, excused bool
		var outage *timeline.Window
		downSince := time.Duration(-1)
		t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
			if a := e.Action; a != nil {
				// What a fault or Kubernetes itself removes is not the provider's doing.
				excused = excused || a.Cascade || a.Verb == timeline.Injected && (a.Subject == faults.DestroyEndpoint || a.Subject == faults.DestroyMachine)
			}
			if e.Probe == nil || e.Probe.Cluster != name || excused {
				return
			}
			answered = answered || e.Probe.Error == ""
			infra := deletingBeforeControlPlane(s, name)
			switch {
			case e.Probe.Error == "" || !answered || infra == nil:
				downSince = -1
			case downSince < 0:
				downSince = e.At
			case outage != nil && outage.From == downSince:
				outage.Bound = e.At - downSince
			case outage == nil && e.At-downSince >= endpointGrace:
				outage = &timeline.Window{Invariant: chaos.Order, From: downSince, Bound: e.At - downSince}
				violations = append(violations, Violation{Invariant: chaos.Order, Object: infra.String(), Kind: infra.Kind, Reason: "EndpointWentFirst",
					Message: fmt.Sprintf("the endpoint %s stopped answering while a control plane machine still ran", e.Probe.Address),
					span:    outage})
			}
		})
	}
	return violations
}

// deletingBeforeControlPlane returns a cluster's infrastructure object if the cluster is
// being taken down while one of its control plane machines should still be serving.
func deletingBeforeControlPlane(s *timeline.State, name string) *timeline.Tracked {
	for _, m := range timeline.Present(s.InRole(chaos.ControlPlaneMachine)) {
		cluster, backing := s.ClusterOf(m), s.Resolve(m.Namespace, m.Infrastructure)
		if m.Cluster != name || cluster == nil || backing == nil || !backing.Provisioned || backing.Leaving() {
			continue
		}
		infra := s.Resolve(m.Namespace, cluster.Infrastructure)
		if infra != nil && slices.ContainsFunc([]*timeline.Tracked{cluster, infra}, (*timeline.Tracked).Leaving) {
			return infra
		}
	}
	return nil
}
