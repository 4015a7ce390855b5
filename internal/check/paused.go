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
	injection *timeline.Injection
	target    chaos.Role
	// from is when the reconciles that were under way must have ended.
	from time.Duration
	// wasReady means that no creation was under way in the cloud.
	wasReady bool
	// disturbed means that a later step may itself have removed things.
	disturbed bool
	// finalizers and resources are as they were before the event in hand.
	finalizers map[string][]string
	resources  []chaos.Resource
	// contractManagers holds the managers that write the contract's objects, and so must know of a pause.
	contractManagers map[string]bool
	violations       []Violation
}

// actedWhilePaused finds what controllers did for objects that they were told to leave alone.
func actedWhilePaused(t *timeline.Timeline) findings {
	if t.Revision <= 0 {
		return findings{} // Such a record has no target, and does not say when a lift began.
	}
	var pauses []*pause
	contractManagers := map[string]bool{}
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if c := e.Change; c != nil && !contractManagers[c.By] && inContract(s, s.ByUID(c.UID)) {
			contractManagers[c.By] = true
		}
		for _, p := range pauses {
			if p.injection.Lifting == 0 {
				p.follow(e, s)
			}
		}
		if e.Action == nil || e.Action.Verb != timeline.Proved {
			return
		}
		for _, in := range s.Injections {
			if in.Injection == e.Action.Injection && in.Effect == timeline.Pauses {
				pauses = append(pauses, newPause(s, in, contractManagers))
			}
		}
	})
	var found findings
	for _, p := range pauses {
		found.violations = append(found.violations, p.violations...)
	}
	return found
}

func newPause(s *timeline.State, in *timeline.Injection, contractManagers map[string]bool) *pause {
	p := &pause{
		injection:        in,
		target:           chaos.Role(in.With["target"]),
		from:             s.Now + s.Grace,
		wasReady:         clusterIs(s, chaos.Ready),
		finalizers:       map[string][]string{},
		resources:        s.OwnResources(),
		contractManagers: contractManagers,
	}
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
		if e.Action.Cascade || e.Action.Verb == timeline.Injected || e.Action.Verb == timeline.Ran {
			p.disturbed = true
		}
	case e.Object != nil && e.Object.Namespace == s.Namespace:
		p.followObject(s, s.ByUID(e.Object.UID))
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
func (p *pause) covers(s *timeline.State, o *timeline.Tracked) bool {
	if p.target != chaos.Cluster {
		return o.Paused
	}
	return inContract(s, o)
}

func inContract(s *timeline.State, o *timeline.Tracked) bool {
	objects := inRoles(s, chaos.Cluster, chaos.InfraCluster, chaos.ControlPlane,
		chaos.MachineDeployment, chaos.MachineSet, chaos.Machine, chaos.InfraMachine)
	return slices.Contains(objects, o)
}

func (p *pause) followObject(s *timeline.State, o *timeline.Tracked) {
	had := p.finalizers[o.UID]
	p.finalizers[o.UID] = o.Finalizers
	if !o.Leaving() || !p.covers(s, o) {
		return
	}
	// A deletion that began under the pause needs no grace: no reconcile was under way for it.
	underPause := o.LeavingSince > p.injection.Proved || s.Now > p.from
	if underPause && !p.finalizersStripped(s) {
		for _, finalizer := range had {
			removed := o.Gone || !slices.Contains(o.Finalizers, finalizer)
			if removed && isControllersFinalizer(finalizer) {
				p.add(o.String(), o.Kind, "its finalizer "+finalizer+" was removed")
			}
		}
	}
	// Pausing one object does not stop its owner's controller from deleting it.
	if p.target != chaos.Cluster || o.LeavingSince <= p.from {
		return
	}
	explained := o.Deleted || ownerGone(s, o) || p.disturbed
	if !explained {
		p.add(o.String(), o.Kind, "it was deleted")
	}
}

// finalizersStripped holds if a later fault may have removed finalizers.
func (p *pause) finalizersStripped(s *timeline.State) bool {
	return slices.ContainsFunc(s.Injections, func(in *timeline.Injection) bool {
		return in.Effect == timeline.StripsFinalizers && in.At > p.injection.At
	})
}

func ownerGone(s *timeline.State, o *timeline.Tracked) bool {
	return slices.ContainsFunc(o.Owners, func(ref timeline.Ref) bool {
		owner := s.ByUID(ref.UID)
		return owner != nil && owner.Gone
	})
}

func isControllersFinalizer(finalizer string) bool {
	switch finalizer {
	case metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents, kube.HeldFinalizer:
		return false
	}
	return true
}

func (p *pause) followChange(c *timeline.Change) {
	// Only the Cluster's pause binds the controllers of an object's owners too.
	if p.target != chaos.Cluster || !kube.IsController(c.By) {
		return
	}
	// followObject judges finalizers, and the garbage collector edits owners.
	edits := slices.DeleteFunc(c.Edits(), func(field string) bool {
		return field == "metadata.finalizers" || field == "metadata.ownerReferences"
	})
	switch {
	case slices.Contains(edits, timeline.Creation):
		p.add(c.Object(), c.Kind, "it was created by "+c.By)
	case len(edits) > 0 && p.contractManagers[c.By]:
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
	if p.disturbed {
		return
	}
	for _, r := range Without(p.resources, now) {
		p.add(describe(r), r.Kind, "it was destroyed")
	}
}

// add keeps only the first violation for an object.
func (p *pause) add(object, kind, what string) {
	if slices.ContainsFunc(p.violations, func(v Violation) bool { return v.Object == object }) {
		return
	}
	message := "while the " + string(p.target) + " was paused, " + what
	p.violations = append(p.violations, collateral(object, kind, "ActedWhilePaused", message))
}
