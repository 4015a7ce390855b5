package check

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A handover gives a live cluster to other managers: by a move, or by a provider's upgrade. The cluster itself must
// not notice. That is judged from the start of the handover until a step next changes the cluster.
type handover struct {
	invariant chaos.Invariant
	// what names it in messages.
	what string
	// begins recognises its first action.
	begins func(*timeline.Action) bool
}

// A handoverWatch follows a record through one handover.
type handoverWatch struct {
	handover
	findings
	// machines and resources are those at the start.
	machines  sets.Set[string]
	resources []chaos.Resource
	// ended means that the handover itself is over, and recovered that a window has since waited for the cluster.
	ended, recovered bool
}

func (h handover) judge(t *timeline.Timeline) findings {
	var found findings
	var watch *handoverWatch
	closeWatch := func() {
		if watch == nil {
			return
		}
		found.violations = append(found.violations, watch.violations...)
		found.notes = append(found.notes, watch.notes...)
		if watch.ended && !watch.recovered {
			problem := h.notJudged("the cluster was changed again before it had recovered")
			found.problems = append(found.problems, problem)
		}
		watch = nil
	}
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if watch != nil && watch.isOverAt(e.Action) {
			closeWatch()
		}
		switch {
		case watch != nil:
			watch.follow(t, e, s)
		case e.Action == nil || !h.begins(e.Action):
		case clusterIs(t.Replay(e.At-1, nil), chaos.Ready):
			watch = h.newWatch(s)
		default:
			found.problems = append(found.problems, h.notJudged("the cluster was not ready at its start"))
		}
	})
	closeWatch()
	return found
}

func (h handover) notJudged(why string) string { return h.what + " could not be judged, since " + why }

func (h handover) newWatch(s *timeline.State) *handoverWatch {
	watch := &handoverWatch{handover: h, machines: sets.New[string](), resources: s.OwnResources()}
	for _, m := range timeline.Present(s.InRole(chaos.Machine)) {
		watch.machines.Insert(m.Name)
	}
	return watch
}

// isOverAt holds for an action that may rightly change the cluster. A moving cluster is paused, so until
// the move has ended only a fault that strikes a machine or the endpoint can.
func (w *handoverWatch) isOverAt(a *timeline.Action) bool {
	if a == nil {
		return false
	}
	if a.Done() == "" {
		return a.Verb == timeline.MoveFailed
	}
	strikes := a.Verb == timeline.Injected && (len(a.UIDs) > 0 || a.Effect == timeline.CutsEndpoint)
	if strikes && !w.ended {
		w.notes = append(w.notes, "not checked: the machines and the endpoint after a fault struck them in "+w.what)
	}
	return w.ended || strikes
}

func (w *handoverWatch) follow(t *timeline.Timeline, e timeline.Event, s *timeline.State) {
	switch {
	case e.Action != nil:
		w.ended = w.ended || s.HandedOver == e.At
	case e.Window != nil && e.Window.Invariant == chaos.Recovers && e.Window.Of == chaos.Cluster:
		w.recovered = w.ended
		if w.ended {
			w.findMissingMachines(s)
		}
	case e.Object != nil && e.Object.Is("Machine") && e.Object.Namespace == s.Namespace:
		w.followMachine(s.ByUID(e.Object.UID))
	case e.Inventory != nil && e.Inventory.Error == "":
		w.followInventory(s.OwnResources())
	case e.Probe != nil && e.Probe.Error != "" && slices.Contains(s.Clusters, e.Probe.Cluster):
		w.addOutage(t, e, s)
	}
}

func (w *handoverWatch) followMachine(m *timeline.Tracked) {
	switch {
	case m == nil:
	case !w.machines.Has(m.Name):
		w.add(Violation{Object: m.String(), Kind: m.Kind, Reason: "MachineRolled"}, "it was created")
	case m.Leaving() && !m.Deleted:
		w.add(Violation{Object: m.String(), Kind: m.Kind, Reason: "MachineRolled"}, "it was deleted")
	}
}

func (w *handoverWatch) findMissingMachines(s *timeline.State) {
	missing := w.machines.Clone()
	for _, m := range s.InRole(chaos.Machine) {
		missing.Delete(m.Name)
	}
	for _, name := range sets.List(missing) {
		object := "Machine " + s.Namespace + "/" + name
		w.add(Violation{Object: object, Kind: "Machine", Reason: "MachineLost"}, "it went missing")
	}
}

func (w *handoverWatch) followInventory(now []chaos.Resource) {
	for _, r := range Without(w.resources, now) {
		w.add(Violation{Object: describe(r), Kind: r.Kind, Reason: "ResourceDestroyed"}, "it was destroyed")
	}
	for _, r := range Without(now, w.resources) {
		w.add(Violation{Object: describe(r), Kind: r.Kind, Reason: "ResourceCreated"}, "it was created")
	}
}

func (w *handoverWatch) addOutage(t *timeline.Timeline, e timeline.Event, s *timeline.State) {
	v := Violation{Object: "Cluster " + s.Namespace + "/" + e.Probe.Cluster, Kind: "Cluster", Reason: "EndpointDropped"}
	if e.Probe.TimedOut {
		v.doubt = loadDuring(t, e.Probe.Began, e.At).overwhelmed()
	}
	w.add(v, "its endpoint "+e.Probe.Address+" gave \""+e.Probe.Error+"\"")
}

// add keeps only the first violation of an object, among those that are equally certain.
func (w *handoverWatch) add(v Violation, what string) {
	v.Invariant = w.invariant
	v.Message = "during or after " + w.what + ", " + what
	key := func(v Violation) string { return v.Object + v.Reason + v.doubt }
	w.violations = uniqueBy(append(w.violations, v), key)
}
