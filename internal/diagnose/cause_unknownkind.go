package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// unknownKind is a reference to a kind that has no CRD.
func unknownKind() cause {
	return cause{reason: "UnknownKind", appliesTo: situation.isControlled, detect: detectUnknownKinds}
}

func detectUnknownKinds(a *analysis, o *object) []finding {
	var findings []finding
	for _, ref := range a.unknownKinds(o) {
		install := advice("If "+ref.Kind+" is a real kind, install its provider again.", resuming(o))
		replacement, found := a.replacementFor(o, ref)
		// A Cluster that is to stay needs an object that is there.
		if found && (o.Deleting || a.find(o, replacement) != nil) {
			findings = append(findings, blame(o, noCRDMessage(ref.Ref), install, a.repoint(o, ref, replacement))...)
		} else {
			findings = append(findings, blameWithoutHope(o, noCRDMessage(ref.Ref), install)...)
		}
	}
	return findings
}

func noCRDMessage(ref timeline.Ref) string {
	return "it refers to the kind " + qualified(ref) + ", which has no CRD"
}

// A specRef is a reference in an object's spec.
type specRef struct {
	timeline.Ref
	field string
	// kindSuffix and groupLabel mark the kinds and groups that a Cluster can have in this field.
	kindSuffix, groupLabel string
}

// unknownKinds returns an object's references whose kinds have no CRD.
func (g *graph) unknownKinds(o *object) []specRef {
	refs := []specRef{
		{Ref: o.ControlPlane, field: "controlPlaneRef", kindSuffix: "ControlPlane", groupLabel: "controlplane."},
		{Ref: o.Infrastructure, field: "infrastructureRef", kindSuffix: "Cluster", groupLabel: "infrastructure."},
	}
	var unknown []specRef
	for _, ref := range refs {
		if ref.Kind != "" && !slices.Contains(g.Kinds, qualified(ref.Ref)) {
			unknown = append(unknown, ref)
		}
	}
	return unknown
}

// replacementFor picks an installed kind whose object of that name is missing, or is no other cluster's.
// It prefers one whose object exists.
func (g *graph) replacementFor(o *object, ref specRef) (timeline.Ref, bool) {
	var best timeline.Ref
	if !o.Is("Cluster") {
		return best, false
	}
	for _, installed := range g.Kinds {
		kind, group, _ := strings.Cut(installed, ".")
		// On v1beta1 a reference has a version too, which only its own group is sure to have.
		groupFits := group == ref.Group || (o.Version == "v1beta2" && strings.Contains(group, ref.groupLabel))
		if !groupFits || !strings.HasSuffix(kind, ref.kindSuffix) || g.Unlisted[installed] != "" {
			continue
		}
		candidate := timeline.Ref{Group: group, Kind: kind, Name: ref.Name}
		existing := g.resolve(o, candidate)
		if existing != nil && existing.Cluster != "" && existing.Cluster != o.Name {
			continue
		}
		if best.Kind == "" || existing != nil {
			best = candidate
		}
	}
	return best, best.Kind != ""
}

func (a *analysis) repoint(o *object, from specRef, to timeline.Ref) step {
	change := fmt.Sprintf(`"kind":%q`, to.Kind)
	if to.Group != from.Group {
		change += fmt.Sprintf(`,"apiGroup":%q`, to.Group)
	}
	return step{
		danger: mild,
		action: fmt.Sprintf("Point the %s of %s at a kind that is installed.", from.field, o),
		risk: fmt.Sprintf("%s %s, if it exists, goes when the Cluster does. Whatever a real %s made is stranded.",
			to.Kind, from.Name, from.Kind),
		command: a.kubectl.mergePatch(o, fmt.Sprintf(`{"spec":{%q:{%s}}}`, from.field, change)),
	}
}
