package diagnose

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// referenceMissing is an object that is meant to stay, and refers to one that does not exist.
func referenceMissing() cause {
	return cause{
		reason:    "ReferenceMissing",
		appliesTo: situation.isLiving,
		detect:    detectMissingReferences,
		isDue:     afterLag,
	}
}

func detectMissingReferences(a *analysis, o *object) []finding {
	if cluster := a.clusterOf(o); cluster != nil && (cluster.Deleting || a.signOfMove(cluster) != "") {
		return nil
	}
	var findings []finding
	for _, ref := range a.neededReferences(o) {
		isTemplate := ref == o.InfraTemplate || ref == o.BootstrapTemplate
		message := "it refers to the " + ref.Kind + " " + ref.Name + ", which does not exist"
		switch {
		case isTemplate && ref.Kind != "" && !slices.Contains(a.Kinds, qualified(ref)):
			install := advice("Install the provider of "+ref.Kind+", or have "+o.String()+" refer to another kind.",
				"a reference to another template replaces the machines that there are.")
			findings = append(findings, blame(o, noCRDMessage(ref), install)...)
		case a.isMissing(o, ref):
			findings = append(findings, blame(o, message, a.mendReference(o, ref, isTemplate)...)...)
		}
	}
	return findings
}

// neededReferences leaves out what an object has no more use for, and what has a cause of its own.
func (g *graph) neededReferences(o *object) []timeline.Ref {
	var refs []timeline.Ref
	if (makesWorkers(o) || o.Is("Machine")) && g.firstOwner(o) == nil {
		refs = append(refs, clusterRef(o))
	}
	switch {
	case o.Is("Cluster"):
		return []timeline.Ref{o.Class, o.Infrastructure, o.ControlPlane}
	case o.Is("Machine") && g.stageOf(o) == needsBootstrapData:
		return append(refs, o.Bootstrap)
	case o.Is("MachineSet") && !g.needsOwnTemplates(o):
		return refs
	case o.Is("MachineHealthCheck"):
		return []timeline.Ref{o.RemediationTemplate}
	case o.Kind == "IPAddressClaim" && !o.Allocated:
		return []timeline.Ref{o.Pool}
	}
	return append(refs, o.InfraTemplate, o.BootstrapTemplate)
}

// needsOwnTemplates does not hold for an old MachineSet, nor for one whose MachineDeployment has the same templates.
func (g *graph) needsOwnTemplates(set *object) bool {
	if set.Replicas == nil || len(g.machinesOwnedBy(set)) >= *set.Replicas {
		return false
	}
	owner := g.firstOwner(set)
	return owner == nil || owner.InfraTemplate != set.InfraTemplate || owner.BootstrapTemplate != set.BootstrapTemplate
}

// isMissing goes by the listing or, for a kind that is not in the snapshot, by the object's own word.
func (g *graph) isMissing(o *object, ref timeline.Ref) bool {
	found := g.resolve(o, ref)
	if ref.Name == "" || found != nil || slices.Contains(g.Listed, qualified(ref)) {
		return g.isGone(found, ref)
	}
	for _, condition := range o.Conditions {
		for _, words := range []string{" does not exist", " has been deleted"} {
			if strings.Contains(condition.Message, ref.Kind+words) && !isSummary(condition) {
				return true
			}
		}
	}
	return false
}

// isSummary holds for a condition that lists what other conditions, or other objects, say.
func isSummary(condition timeline.Condition) bool {
	return strings.HasPrefix(condition.Message, "* ")
}

func (a *analysis) mendReference(o *object, ref timeline.Ref, isTemplate bool) []step {
	get := a.kubectl.command("-n", o.Namespace, "get", "--", strings.ToLower(qualified(ref)))
	list := look("See which there are of the kind "+ref.Kind+".", get...)
	name := "the " + ref.Kind + " " + ref.Name
	if ref == o.RemediationTemplate {
		return []step{list, advice("Create "+name+", or have "+o.String()+" refer to another.",
			"the Machines that are unhealthy are then remediated.")}
	}
	if isTemplate || ref == o.Class || ref == o.Pool {
		return []step{list, advice("Create "+name+", or have "+o.String()+" refer to another.",
			"a reference to another template or class replaces the machines that there are.")}
	}
	return []step{list, advice("Create "+name+" from its manifest, or restore it from a backup.",
		"if it had been provisioned, a new one may make its resources anew, beside the old ones.")}
}
