package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func recovered(s *timeline.State, w timeline.Window) bool {
	switch {
	case w.Bystander:
		return s.BystanderReady()
	case w.Of == chaos.Endpoint || w.Of == chaos.Cluster:
		return s.Shown(chaos.Trigger{Role: w.Of, State: chaos.Ready})
	}
	return replaced(s, w) && s.Shown(chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready})
}

// replaced holds once a role has a new Machine, and those that were struck have gone with their resources.
func replaced(s *timeline.State, w timeline.Window) bool {
	successor := false
	for _, m := range s.InRole(w.Of) {
		backed := slices.ContainsFunc(s.Resources, func(r chaos.Resource) bool { return r.Machine == m.Name })
		if m.Gone && backed || !m.Gone && m.Struck > 0 {
			return false
		}
		successor = successor || !m.Gone && m.Appeared > w.Since
	}
	return successor && s.Holds(chaos.Trigger{Role: w.Of, State: chaos.Ready})
}

// unobserved says what evidence was missing, if all that was seen of a recovery was in order.
func unobserved(s *timeline.State, w timeline.Window) string {
	seemsReady := s.Holds(chaos.Trigger{Role: w.Of, State: chaos.Ready})
	switch {
	case w.Bystander || !seemsReady:
		return ""
	case !s.ListedAnew():
		return "the inventory gave no listing"
	case w.Of == chaos.Endpoint && !s.ProbedAnew():
		return "no probe ended"
	}
	return ""
}

func notRecovered(s *timeline.State, w timeline.Window, bound time.Duration) Violation {
	if w.Bystander {
		return bystanderDown(s.Bystander, fmt.Sprintf("the bystander had been ready, and was not again after %s", bound))
	}
	kind, object := subject(s, w.Of)
	v := Violation{Invariant: chaos.Recovers, Object: object, Kind: kind, Reason: "NotRecovered",
		Message: fmt.Sprintf("not back after %s%s", bound, whyDown(s, w.Of))}
	needed := chaos.Machine
	if w.Of == chaos.Endpoint {
		needed = chaos.ControlPlaneMachine
	}
	switch {
	case infraMachineGone(s, needed):
		v.Cause = policy.InfraMachineGone
	case lossUnnoticed(s):
		v.Cause = policy.LossUnnoticed
	}
	return v
}

func whyDown(s *timeline.State, role chaos.Role) string {
	for _, name := range s.Clusters {
		if p := s.Probes[name]; role == chaos.Endpoint && p.Error != "" {
			return fmt.Sprintf("; its endpoint %s gives %q", p.Address, p.Error)
		}
	}
	for _, m := range timeline.Present(s.InRole(chaos.Machine)) {
		if s.LostResource(m) {
			return "; the inventory has no resource for " + m.String() + Complaint(s)
		}
	}
	return Complaint(s)
}

func infraMachineGone(s *timeline.State, role chaos.Role) bool {
	return slices.ContainsFunc(s.InRole(role), func(m *timeline.Tracked) bool {
		infra := s.Resolve(m.Namespace, m.Infrastructure)
		return !m.Leaving() && infra != nil && infra.Gone && !infra.Deleted && !infra.EverProvisioned
	})
}

func lossUnnoticed(s *timeline.State) bool {
	if !s.Holds(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Gone}) {
		return false
	}
	if endpointDoomed(s) || slices.ContainsFunc(timeline.Present(s.InRole(chaos.ControlPlaneMachine)), s.LostResource) {
		return false // The endpoint has nothing to lead to, which is no loss of the infrastructure cluster's.
	}
	return slices.ContainsFunc(timeline.Present(s.InRole(chaos.InfraCluster)), func(infra *timeline.Tracked) bool {
		return infra.Condition("Ready").Status == "True"
	})
}
