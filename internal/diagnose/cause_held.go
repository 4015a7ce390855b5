package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// held is a setting by which someone keeps a controller from the work that is pending.
func held() cause {
	return cause{reason: "Held", appliesTo: situation.isNextToGrow, detect: detectHolds, isDue: afterUsualTime}
}

func detectHolds(a *analysis, o *object) []finding {
	var findings []finding
	for _, annotation := range o.Holds {
		if message := effectOf(o, annotation); message != "" {
			findings = append(findings, blame(o, message, a.liftHold(o, annotation)...)...)
		}
	}
	topology := o.Condition(topologyReconciled)
	isDeferred := topology.Status == "False" && deferredUpgrade.MatchString(topology.Reason+topology.Message)
	switch {
	case len(findings) > 0:
		return findings
	case isDeferred:
		lift := advice("Remove the annotation that it names, or see why the hook's extension blocks.", upgradeGoesOn)
		return blame(o, "its upgrade is held: "+topology.Message, lift)
	case o.OnDelete && isTrue(o, "RollingOut"):
		return blame(o, "its strategy is OnDelete, so an old Machine is replaced only once someone deletes it",
			advice("Delete the old Machines of "+o.String()+", one at a time.", "each is drained and destroyed."))
	}
	return nil
}

var deferredUpgrade = regexp.MustCompile(`(?i)deferred|blocking`)

const upgradeGoesOn = "someone meant to hold it. The upgrade then goes on, and replaces machines."

// effectOf returns "" for an annotation that has no bearing on what an object waits for.
func effectOf(o *object, annotation string) string {
	switch {
	case annotation == kube.DisableMachineCreateAnnotation && o.Is("MachineSet"):
		return "it makes no Machine while it has the annotation " + annotation
	case annotation == kube.ManagedByAnnotation && !o.Provisioned:
		return "it has the annotation " + annotation + ", so something outside Cluster API must provision it"
	case strings.HasPrefix(annotation, kube.BeforeUpgradePrefix) && isFalse(o, topologyReconciled):
		return "its upgrade is held by the annotation " + annotation
	}
	return ""
}

func (a *analysis) liftHold(o *object, annotation string) []step {
	if annotation == kube.ManagedByAnnotation {
		return []step{look("Find out why whatever manages " + o.String() + " has not marked it as provisioned.")}
	}
	lift := step{
		danger:  mild,
		action:  "Remove the annotation " + annotation + " from " + o.String() + ".",
		risk:    upgradeGoesOn,
		command: a.kubectl.on(o, "annotate", annotation+"-"),
	}
	if annotation == kube.DisableMachineCreateAnnotation {
		lift.risk = "someone meant to hold it. It then makes the Machines that it lacks."
	}
	// A MachineDeployment hands its annotations on.
	owner := a.firstOwner(o)
	if o.Is("MachineSet") && owner != nil && owner.Is("MachineDeployment") && slices.Contains(owner.Holds, annotation) {
		return append(a.liftHold(owner, annotation), lift)
	}
	return []step{lift}
}
