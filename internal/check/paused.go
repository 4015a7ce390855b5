package check

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A pause follows a record from the proof of one pause to its lift.
type pause struct {
	*timeline.Injection
	target chaos.Role
	// from is when the reconciles that were under way must have ended.
	from time.Duration
	// wasReady means that no creation was under way in the cloud.
	wasReady bool
	// meddled means that a later step may itself have removed things.
	meddled bool
	// finalizers and resources are as they were before the event in hand.
	finalizers map[string][]string
	resources  []chaos.Resource
	// bound holds the managers that write the contract's objects, and so must know of a pause.
	bound      map[string]bool
	violations []Violation
}

// actedWhilePaused finds what controllers did for objects that they were told to leave alone.
func actedWhilePaused(t *timeline.Timeline) (violations []Violation) {
	var pauses []*pause
	bound := map[string]bool{}
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if c := e.Change; c != nil && !bound[c.By] && inContract(s.ByUID(c.UID), s) {
			bound[c.By] = true
		}
		for _, p := range pauses {
			if p.Lifting == 0 {
				p.follow(e, s)
			}
		}
		for _, in := range s.Injections {
			// Revision 0 has no target, and does not say when a lift began.
			proved := e.Action != nil && e.Action.Verb == timeline.Proved && e.Action.Injection == in.Injection
			if proved && in.Effect == timeline.Pauses && t.Revision > 0 {
				pauses = append(pauses, newPause(in, s, bound))
			}
		}
	})
	for _, p := range pauses {
		violations = append(violations, p.violations...)
	}
	return violations
}

func newPause(in *timeline.Injection, s *timeline.State, bound map[string]bool) *pause {
	p := &pause{Injection: in, target: chaos.Role(in.With["target"]), from: s.Now + s.Grace,
		finalizers: map[string][]string{}, resources: s.OwnResources(), bound: bound}
	p.wasReady = s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready})
	if !p.wasReady {
		p.from = s.Now + 5*s.Grace // The controllers were in the middle of their work.
	}
	for _, o := range s.Objects {
		p.finalizers[o.UID] = o.Finalizers
	}
	return p
}

func (p *pause) follow(e timeline.Event, s *timeline.State) {
	switch {
	case e.Action != nil:
		p.meddled = p.meddled || e.Action.Cascade || e.Action.Verb == timeline.Injected
	case e.Object != nil && e.Object.Namespace == s.Namespace:
		p.followObject(s.ByUID(e.Object.UID), s)
	case e.Change != nil && e.Change.Namespace == s.Namespace && e.At > p.from:
		p.followChange(e.Change)
	case e.Inventory != nil && e.Inventory.Error == "":
		if p.target == chaos.Cluster && p.wasReady && e.At > p.from {
			p.followInventory(s)
		}
		p.resources = s.OwnResources()
	}
}

// covers holds for the objects whose controllers the contract binds to this pause.
func (p *pause) covers(o *timeline.Tracked, s *timeline.State) bool {
	if p.target != chaos.Cluster {
		return o != nil && o.Paused
	}
	return inContract(o, s)
}

func inContract(o *timeline.Tracked, s *timeline.State) bool {
	roles := []chaos.Role{chaos.Cluster, chaos.InfraCluster, chaos.ControlPlane, chaos.MachineDeployment, chaos.MachineSet, chaos.Machine, chaos.InfraMachine}
	return slices.ContainsFunc(roles, func(role chaos.Role) bool { return slices.Contains(s.InRole(role), o) })
}

func (p *pause) followObject(o *timeline.Tracked, s *timeline.State) {
	had := p.finalizers[o.UID]
	p.finalizers[o.UID] = o.Finalizers
	if !o.Leaving() || !p.covers(o, s) {
		return
	}
	// A deletion that began under the pause needs no grace: no reconcile was under way for it.
	underPause := o.LeavingSince > p.Proved || s.Now > p.from
	forced := slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool { return in.Effect == timeline.StripsFinalizers && in.At > p.At })
	for _, finalizer := range had {
		removed := o.Gone || !slices.Contains(o.Finalizers, finalizer)
		if removed && underPause && !forced && isControllers(finalizer) {
			p.add(o.String(), o.Kind, "its finalizer "+finalizer+" was removed")
		}
	}
	ownerWent := slices.ContainsFunc(o.Owners, func(owner timeline.Ref) bool {
		tracked := s.ByUID(owner.UID)
		return tracked != nil && tracked.Gone
	})
	// Pausing one object does not stop its owner's controller from deleting it.
	if p.target == chaos.Cluster && o.LeavingSince > p.from && !o.Deleted && !ownerWent && !p.meddled {
		p.add(o.String(), o.Kind, "it was deleted")
	}
}

func isControllers(finalizer string) bool {
	return !slices.Contains([]string{metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents, kube.HeldFinalizer}, finalizer)
}

func (p *pause) followChange(c *timeline.Change) {
	// Only the Cluster's pause binds the controllers of an object's owners too.
	if p.target != chaos.Cluster || !kube.IsController(c.By) {
		return
	}
	// followObject judges finalizers, and the garbage collector edits owners.
	edits := slices.DeleteFunc(c.Edits(), func(field string) bool { return field == "metadata.finalizers" || field == "metadata.ownerReferences" })
	switch {
	case slices.Contains(edits, timeline.Creation):
		p.add(c.Object(), c.Kind, "it was created by "+c.By)
	case len(edits) > 0 && p.bound[c.By]:
		p.add(c.Object(), c.Kind, "it was edited: "+strings.Join(edits, ", ")+", last by "+c.By)
	}
}

func (p *pause) followInventory(s *timeline.State) {
	now := s.OwnResources()
	for _, r := range Without(now, p.resources) {
		if !r.UserData {
			p.add(describe(r), r.Kind, "it was created")
		}
	}
	for _, r := range Without(p.resources, now) {
		if !p.meddled {
			p.add(describe(r), r.Kind, "it was destroyed")
		}
	}
}

func (p *pause) add(object, kind, what string) {
	if !slices.ContainsFunc(p.violations, func(v Violation) bool { return v.Object == object }) {
		p.violations = append(p.violations, collateral(object, kind, "ActedWhilePaused", "while the "+string(p.target)+" was paused, "+what))
	}
}
