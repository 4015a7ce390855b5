package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func bystanderHarmed(t *timeline.Timeline) []Violation {
	if t.Bystander == "" {
		return nil
	}
	s := t.Replay(t.Duration(), nil)
	violations := slices.Concat(bystanderDeleted(t, s), bystanderEdited(s), bystanderAltered(t), bystanderRobbed(t), bystanderSilent(t, s))
	// One object can show the same harm in several ways.
	seen := map[string]bool{}
	return slices.DeleteFunc(violations, func(v Violation) bool {
		repeated := seen[v.Object]
		seen[v.Object] = true
		return repeated
	})
}

func bystanderDeleted(t *timeline.Timeline, s *timeline.State) (violations []Violation) {
	for _, o := range s.BystanderLosses() {
		violations = append(violations, collateral(o.String(), o.Kind, "BystanderDeleted", "an object of the bystander cluster was deleted"))
	}
	vanished(t, func(_ time.Duration, r chaos.Resource) {
		if s.IsBystanders(r) {
			violations = append(violations, collateral(describe(r), r.Kind, "BystanderDeleted", "a resource of the bystander cluster left the inventory"))
		}
	})
	return violations
}

// bystanderEdited counts the edits that come after those which trail its becoming ready.
func bystanderEdited(s *timeline.State) (violations []Violation) {
	rest := s.Rest(s.Bystander)
	if rest == nil {
		return nil
	}
	calm := rest.Calm(s.Grace)
	for _, c := range rest.Changes {
		edits := c.Edits()
		if c.Kind == "Secret" && strings.HasSuffix(c.Name, "-kubeconfig") {
			// The contract lets a provider renew these credentials at any time.
			edits = slices.DeleteFunc(edits, func(field string) bool { return strings.HasPrefix(field, "data.") })
		}
		if c.At > calm && len(edits) > 0 && !inMachinePool(s, s.ByUID(c.UID)) {
			message := fmt.Sprintf("an object of the bystander cluster was edited: %s, last by %s", strings.Join(edits, ", "), c.By)
			violations = append(violations, collateral(c.Object(), c.Kind, "BystanderChanged", message))
		}
	}
	return violations
}

// inMachinePool holds for what a pool owns, and for what that owns. A pool can grow at any time, so its
// bootstrap token is rotated for as long as it lives.
func inMachinePool(s *timeline.State, o *timeline.Tracked) bool {
	ownedByPool := func(o *timeline.Tracked) bool {
		return o != nil && slices.ContainsFunc(o.Owners, func(owner timeline.Ref) bool { return owner.Kind == "MachinePool" })
	}
	if o == nil {
		return false
	}
	return ownedByPool(o) || slices.ContainsFunc(o.Owners, func(owner timeline.Ref) bool { return ownedByPool(s.ByUID(owner.UID)) })
}

// bystanderAltered finds what needs no grace: a new spec for one of Cluster API's own kinds, and an object that is no longer provisioned.
func bystanderAltered(t *timeline.Timeline) (violations []Violation) {
	var whenReady map[string]timeline.Object
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		o := e.Object
		if whenReady == nil && (t.Revision == 0 || s.Rest(t.Bystander) != nil) && s.BystanderReady() {
			whenReady = map[string]timeline.Object{}
			for _, tracked := range s.Objects {
				whenReady[tracked.UID] = tracked.Object
			}
		}
		if o == nil || o.Namespace != t.Bystander {
			return
		}
		was, known := whenReady[o.UID]
		switch {
		case !known || o.Leaving():
		case o.Generation != was.Generation && (o.Is("Cluster") || o.Is("MachineDeployment") || o.Is("Machine")):
			violations = append(violations, collateral(o.String(), o.Kind, "BystanderChanged", "the spec of an object of the bystander cluster was changed"))
		case was.Provisioned && !o.Provisioned && slices.ContainsFunc(s.Objects, func(owner *timeline.Tracked) bool { return isInfrastructureOf(o, owner) }):
			violations = append(violations, collateral(o.String(), o.Kind, "BystanderChanged", "an object of the bystander cluster stopped being provisioned"))
		}
	})
	return violations
}

func isInfrastructureOf(o *timeline.Object, owner *timeline.Tracked) bool {
	return owner.Namespace == o.Namespace && owner.Infrastructure.Kind == o.Kind && owner.Infrastructure.Name == o.Name
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// bystanderRobbed compares the first and the last search for what the bystander holds outside its namespace.
func bystanderRobbed(t *timeline.Timeline) (violations []Violation) {
	var sweeps []*timeline.Scan
	for _, e := range t.Events {
		if e.Scan != nil && e.Scan.Bystander {
			sweeps = append(sweeps, e.Scan)
		}
	}
	if len(sweeps) < 2 {
		return nil
	}
	// An item's place in a list moves as others come and go.
	kept := map[string]bool{}
	for _, trace := range sweeps[len(sweeps)-1].Leftovers {
		object := kube.Describe(trace.Kind, trace.Namespace, trace.Name)
		kept[object] = true
		for _, key := range trace.Keys {
			kept[object+" "+listIndex.ReplaceAllString(key, "")] = true
		}
	}
	for _, trace := range sweeps[0].Leftovers {
		object := kube.Describe(trace.Kind, trace.Namespace, trace.Name)
		lost := slices.DeleteFunc(slices.Clone(trace.Keys), func(key string) bool { return kept[object+" "+listIndex.ReplaceAllString(key, "")] })
		switch {
		case len(lost) > 0:
			violations = append(violations, collateral(object, trace.Kind, "BystanderDeleted", "it lost the bystander cluster's entries "+strings.Join(lost, ", ")))
		case !kept[object]:
			violations = append(violations, collateral(object, trace.Kind, "BystanderDeleted", "an object that the bystander cluster held was deleted"))
		}
	}
	return violations
}

// bystanderSilent judges the probe that ends a scenario. The runner makes it only of a bystander that has been ready.
func bystanderSilent(t *timeline.Timeline, s *timeline.State) []Violation {
	probe := s.Probes[t.Bystander]
	if probe.Error == "" {
		return nil
	}
	v := bystanderDown(t.Bystander, fmt.Sprintf("the bystander's endpoint %s gives %q", probe.Address, probe.Error))
	if probe.TimedOut || t.Revision == 0 {
		v.doubt = loadDuring(t, probe.Began, t.Duration()).overwhelmed()
	}
	return []Violation{v}
}

func bystanderDown(name, message string) Violation {
	return collateral(kube.Describe("Cluster", name, name), "Cluster", "BystanderDown", message)
}
