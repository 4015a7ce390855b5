package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const reasonNotRecovered = "NotRecovered"

// recovers: the endpoint, the cluster or a Machine is back in service within the bound.
func recovers() invariant {
	return invariant{
		name: chaos.Recovers,
		step: stepRules{
			validate:          validateRecovers,
			holdsWithoutFault: recoversInPlace,
			readsInventory:    true,
			open:              openRecovers,
		},
		window: windowRules{
			satisfied:      recovered,
			missed:         notRecovered,
			mayNotLast:     endpointMayGo,
			measured:       notOfBystander,
			needsInventory: true,
		},
		everyRun: runRules{violations: endpointLossNotRefused, notes: noteCensusGaps},
		diagnose: diagnoseNotRecovered,
	}
}

func validateRecovers(step chaos.Step, _ bool) error {
	return needsRole(step, "role that can recover",
		chaos.Endpoint, chaos.Cluster, chaos.Machine, chaos.WorkerMachine, chaos.ControlPlaneMachine)
}

// recoversInPlace holds for the roles that come back. A Machine is replaced instead.
func recoversInPlace(role chaos.Role) bool { return role == chaos.Cluster || role == chaos.Endpoint }

func openRecovers(s *timeline.State, w timeline.Window, now time.Duration) (timeline.Window, error) {
	if w.Of == chaos.Endpoint && onlyReportsLoss(s) {
		w.Invariant = chaos.Visible
		return openVisible(s, w, now)
	}
	w.Since = firstStruck(s, s.InRole(w.Of))
	return w, nil
}

// onlyReportsLoss holds if a fault has cut the endpoint, and the provider need only say so.
func onlyReportsLoss(s *timeline.State) bool {
	destroyed := slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool {
		return in.Effect == timeline.CutsEndpoint && in.Lifted == 0
	})
	return destroyed && s.Policy.Endpoint == policy.Report
}

func recovered(s *timeline.State, w timeline.Window) bool {
	switch {
	case w.Bystander:
		return s.BystanderReady()
	case recoversInPlace(w.Of):
		return s.Shown(chaos.Trigger{Role: w.Of, State: chaos.Ready})
	}
	return replaced(s, w) && s.Shown(chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready})
}

// replaced holds once a role has a new Machine, and those that were struck have gone with their resources.
func replaced(s *timeline.State, w timeline.Window) bool {
	hasSuccessor := false
	for _, m := range s.InRole(w.Of) {
		hasResource := slices.ContainsFunc(s.Resources, func(r chaos.Resource) bool { return r.Machine == m.Name })
		switch {
		case m.Gone && hasResource:
			return false
		case !m.Gone && m.Struck > 0:
			return false
		case !m.Gone && m.Appeared > w.Since:
			hasSuccessor = true
		}
	}
	return hasSuccessor && s.Holds(chaos.Trigger{Role: w.Of, State: chaos.Ready})
}

func endpointMayGo(s *timeline.State, w timeline.Window) bool {
	return w.Of == chaos.Endpoint && endpointUnbacked(s)
}

// endpointUnbacked holds if what serves some cluster's endpoint is going or has gone.
func endpointUnbacked(s *timeline.State) bool {
	if anyLeaving(endpointHolders(s)) {
		return true
	}
	for _, cluster := range s.Clusters {
		machines := s.ControlPlaneMachines(cluster)
		if len(machines) == 0 {
			continue
		}
		keepsOne := slices.ContainsFunc(machines, func(m *timeline.Tracked) bool {
			return m.Node != "" && !m.Leaving()
		})
		if !keepsOne || s.ControlPlaneOf(cluster).Serving == 0 {
			return true
		}
	}
	return false
}

func notRecovered(s *timeline.State, w timeline.Window, bound time.Duration) findings {
	if w.Bystander {
		message := fmt.Sprintf("the bystander had been ready, and was not again after %s", bound)
		return violated(bystanderDown(s.Bystander, message))
	}
	if missing := missingEvidence(s, w); missing != "" {
		return notJudged(w, missing+" within its bound")
	}
	kind, object := subject(s, w.Of)
	return violated(Violation{
		Invariant: chaos.Recovers,
		Object:    object,
		Kind:      kind,
		Reason:    reasonNotRecovered,
		Cause:     causeOfNoRecovery(s, w.Of),
		Message:   fmt.Sprintf("not back after %s%s", bound, whyDown(s, w.Of)),
	})
}

// missingEvidence says what was not observed, if all that was seen of a recovery was in order.
func missingEvidence(s *timeline.State, w timeline.Window) string {
	seemsReady := s.Holds(chaos.Trigger{Role: w.Of, State: chaos.Ready})
	switch {
	case !seemsReady:
		return ""
	case !s.ListedAnew():
		return "the inventory gave no listing"
	case w.Of == chaos.Endpoint && !s.ProbedAnew():
		return "no probe ended"
	case w.Of != chaos.Endpoint && s.Shown(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Ready}):
		return s.CensusLacking()
	}
	return ""
}

func causeOfNoRecovery(s *timeline.State, role chaos.Role) string {
	needed := chaos.Machine
	if role == chaos.Endpoint {
		needed = chaos.ControlPlaneMachine
	}
	switch {
	case infraMachineGone(s, needed):
		return policy.InfraMachineGone
	case endpointNeverSet(s):
		return policy.EndpointNeverSet
	case lossUnnoticed(s):
		return policy.LossUnnoticed
	}
	return ""
}

func endpointNeverSet(s *timeline.State) bool {
	infraClusters := timeline.Present(s.InRole(chaos.InfraCluster))
	holders := slices.Concat(infraClusters, s.InRole(chaos.Cluster))
	isProvisioned := slices.ContainsFunc(infraClusters, func(o *timeline.Tracked) bool { return o.Provisioned })
	return isProvisioned && !slices.ContainsFunc(holders, func(o *timeline.Tracked) bool { return o.Endpoint != "" })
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

func lossUnnoticed(s *timeline.State) bool {
	if !s.Holds(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Gone}) {
		return false
	}
	machines := timeline.Present(s.InRole(chaos.ControlPlaneMachine))
	if endpointUnbacked(s) || slices.ContainsFunc(machines, s.LostResource) {
		return false // The endpoint has nothing to lead to, which is no loss of the infrastructure cluster's.
	}
	return slices.ContainsFunc(timeline.Present(s.InRole(chaos.InfraCluster)), (*timeline.Tracked).SaysReady)
}

func noteCensusGaps(t *timeline.Timeline) []string {
	var notes []string
	upgraded := false
	for _, e := range t.Events {
		if e.Action != nil && e.Action.Verb == timeline.Upgrading {
			upgraded = true
		}
		if e.Census == nil {
			continue
		}
		if e.Census.NoEtcd != "" {
			notes = append(notes, "not checked: etcd's members, since "+e.Census.NoEtcd)
		}
		if upgraded && e.Census.ShowsNoVersions() {
			notes = append(notes, "not checked: the kubelets' versions, since no Node reports one")
		}
	}
	return notes
}

// endpointLossNotRefused holds a provider whose policy is to block the loss of its endpoint to that policy.
func endpointLossNotRefused(t *timeline.Timeline) []Violation {
	if t.Policy.Endpoint != policy.Block {
		return nil
	}
	s := finalState(t)
	destroyed := slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool {
		return in.Effect == timeline.CutsEndpoint && in.Proved > 0
	})
	if !destroyed {
		return nil
	}
	kind, object := subject(s, chaos.Cluster)
	return []Violation{{
		Invariant: chaos.Recovers,
		Object:    object,
		Kind:      kind,
		Reason:    "NotRefused",
		Message:   "the profile's endpoint policy is block, but the endpoint could be destroyed",
	}}
}

func diagnoseNotRecovered(request *diagnose.Request, e evidence, v Violation) {
	switch {
	case v.Reason != reasonNotRecovered:
		diagnoseAsStated(request, e, v)
	case v.window.Of == chaos.Endpoint:
		diagnoseLostEndpoint(request, e, v)
	default:
		diagnoseAsStated(request, e, v)
		diagnoseUnreadyMachines(request, e)
	}
}

// diagnoseLostEndpoint looks at the infrastructure cluster, which provides the endpoint.
func diagnoseLostEndpoint(request *diagnose.Request, e evidence, v Violation) {
	infraClusters := e.state.InRole(chaos.InfraCluster)
	if len(infraClusters) == 0 {
		diagnoseAsStated(request, e, v)
		return
	}
	var lost []chaos.Resource
	for _, r := range lostResources(e.timeline) {
		if r.at <= v.window.Deadline() && !e.state.IsBystanders(r.Resource) {
			lost = append(lost, r.Resource)
		}
	}
	infra := infraClusters[0]
	if !request.Unnoticed(e.snapshot, &infra.Object, lost) {
		request.Broken(e.snapshot, infra.String(), infra.Kind, diagnosis.Cause{Reason: v.Reason, Message: v.Message})
	}
}

// diagnoseUnreadyMachines looks at the Machines that keep a cluster from being ready.
func diagnoseUnreadyMachines(request *diagnose.Request, e evidence) {
	broken := func(o *timeline.Tracked, reason, message string) {
		request.Broken(e.snapshot, o.String(), o.Kind, diagnosis.Cause{Reason: reason, Message: message})
	}
	for _, m := range timeline.Present(e.state.InRole(chaos.Machine)) {
		infra := e.state.Resolve(m.Namespace, m.Infrastructure)
		switch {
		case m.Deleting:
			request.Stuck(e.snapshot, []string{m.UID})
		case infra != nil && infra.Gone:
			broken(m, "InfraMachineGone", "its "+infra.Kind+", "+infra.Name+", is gone")
		case infra != nil && !infra.Provisioned:
			broken(infra, "NotReady", "it is not provisioned")
		case m.Stale && m.SaysReady():
			broken(m, "NotReady", "it says that it is ready, but its status.observedGeneration is out of date")
		case !e.state.Ready(m):
			broken(m, "NotReady", "it is not ready")
		}
	}
}
