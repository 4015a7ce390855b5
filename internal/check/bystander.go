package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The bystander is an unrelated cluster, which no scenario may harm.
const (
	reasonBystanderDeleted = "BystanderDeleted"
	reasonBystanderChanged = "BystanderChanged"
)

func bystanderHarmed(t *timeline.Timeline) []Violation {
	if t.Bystander == "" {
		return nil
	}
	s := finalState(t)
	violations := slices.Concat(
		bystanderDeleted(t, s),
		bystanderEdited(s),
		bystanderAltered(t),
		bystanderLostSharedEntries(t),
		bystanderUnreachable(t, s),
	)
	// One object can show the same harm in several ways.
	return uniqueBy(violations, func(v Violation) string { return v.Object })
}

func bystanderDeleted(t *timeline.Timeline, s *timeline.State) []Violation {
	var violations []Violation
	for _, o := range s.BystanderLosses() {
		const message = "an object of the bystander cluster was deleted"
		violations = append(violations, collateral(o.String(), o.Kind, reasonBystanderDeleted, message))
	}
	for _, r := range lostResources(t) {
		if s.IsBystanders(r.Resource) {
			const message = "a resource of the bystander cluster left the inventory"
			violations = append(violations, collateral(describe(r.Resource), r.Kind, reasonBystanderDeleted, message))
		}
	}
	return violations
}

// bystanderEdited counts the edits that come after those which trail its becoming ready.
func bystanderEdited(s *timeline.State) []Violation {
	rest := s.Rest(s.Bystander)
	if rest == nil {
		return nil
	}
	calm := rest.Calm(s.Grace)
	var violations []Violation
	for _, c := range rest.Changes {
		edits := c.Edits()
		if c.Kind == "Secret" && strings.HasSuffix(c.Name, "-kubeconfig") {
			// The contract lets a provider renew these credentials at any time.
			edits = slices.DeleteFunc(edits, func(field string) bool { return strings.HasPrefix(field, "data.") })
		}
		if c.At <= calm || len(edits) == 0 || inMachinePool(s, c.UID) {
			continue
		}
		message := fmt.Sprintf("an object of the bystander cluster was edited: %s, last by %s",
			strings.Join(edits, ", "), c.By)
		violations = append(violations, collateral(c.Object(), c.Kind, reasonBystanderChanged, message))
	}
	return violations
}

// inMachinePool holds for what a pool owns, and for what that owns. A pool can grow at any time, so its
// bootstrap token is rotated for as long as it lives.
func inMachinePool(s *timeline.State, uid string) bool {
	o := s.ByUID(uid)
	if o == nil {
		return false
	}
	for _, ref := range o.Owners {
		if owner := s.ByUID(ref.UID); owner != nil && owner.OwnedByKind("MachinePool") {
			return true
		}
	}
	return o.OwnedByKind("MachinePool")
}

// bystanderAltered finds what needs no grace: a new spec for one of Cluster API's own kinds, and an object
// that is no longer provisioned.
func bystanderAltered(t *timeline.Timeline) []Violation {
	var violations []Violation
	var whenReady map[string]timeline.Object
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		atRest := t.Revision == 0 || s.Rest(t.Bystander) != nil // Revision 0 shows no rests.
		if whenReady == nil && atRest && s.BystanderReady() {
			whenReady = map[string]timeline.Object{}
			for _, tracked := range s.Objects {
				whenReady[tracked.UID] = tracked.Object
			}
		}
		o := e.Object
		if o == nil || o.Namespace != t.Bystander || o.Leaving() {
			return
		}
		was, known := whenReady[o.UID]
		if !known {
			return
		}
		if message := alteration(s, &was, o); message != "" {
			violations = append(violations, collateral(o.String(), o.Kind, reasonBystanderChanged, message))
		}
	})
	return violations
}

// alteration says how one of the bystander's objects has been harmed, or returns "".
func alteration(s *timeline.State, was, now *timeline.Object) string {
	coreKind := now.Is("Cluster") || now.Is("MachineDeployment") || now.Is("Machine")
	switch {
	case coreKind && now.Generation != was.Generation:
		return "the spec of an object of the bystander cluster was changed"
	case was.Provisioned && !now.Provisioned && isInfrastructure(s, now):
		return "an object of the bystander cluster stopped being provisioned"
	}
	return ""
}

// isInfrastructure holds for an object that some infrastructureRef names.
func isInfrastructure(s *timeline.State, o *timeline.Object) bool {
	return slices.ContainsFunc(s.Objects, func(owner *timeline.Tracked) bool {
		ref := owner.Infrastructure
		return owner.Namespace == o.Namespace && ref.Kind == o.Kind && ref.Name == o.Name
	})
}

// bystanderLostSharedEntries compares the first and the last scan for what the bystander holds outside its
// namespace.
func bystanderLostSharedEntries(t *timeline.Timeline) []Violation {
	var scans []*timeline.Scan
	for _, e := range t.Events {
		if e.Scan != nil && e.Scan.Bystander {
			scans = append(scans, e.Scan)
		}
	}
	if len(scans) < 2 {
		return nil
	}
	kept := map[string][]string{}
	for _, held := range scans[len(scans)-1].Leftovers {
		object := describeLeftover(held)
		keys := kept[object]
		for _, key := range held.Keys {
			keys = append(keys, timeline.WithoutIndexes(key))
		}
		kept[object] = keys
	}

	var violations []Violation
	for _, held := range scans[0].Leftovers {
		object := describeLeftover(held)
		keptKeys, objectKept := kept[object]
		var lost []string
		for _, key := range held.Keys {
			if !slices.Contains(keptKeys, timeline.WithoutIndexes(key)) {
				lost = append(lost, key)
			}
		}
		switch {
		case len(lost) > 0:
			message := "it lost the bystander cluster's entries " + strings.Join(lost, ", ")
			violations = append(violations, collateral(object, held.Kind, reasonBystanderDeleted, message))
		case !objectKept:
			const message = "an object that the bystander cluster held was deleted"
			violations = append(violations, collateral(object, held.Kind, reasonBystanderDeleted, message))
		}
	}
	return violations
}

// bystanderUnreachable judges the probe that ends a scenario. The runner makes it only of a bystander that
// has been ready.
func bystanderUnreachable(t *timeline.Timeline, s *timeline.State) []Violation {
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
