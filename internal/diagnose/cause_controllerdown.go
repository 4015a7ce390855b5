package diagnose

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// controllerDown is a controller that is not installed, or does not run.
func controllerDown() cause {
	return cause{
		reason:         "ControllerDown",
		appliesTo:      situation.isDueForWork,
		detect:         detectDownControllers,
		beyondDeletion: true,
	}
}

// idleControllerDown is the same where nothing waits for it yet. What its objects say may be out of date.
func idleControllerDown() cause {
	return cause{reason: controllerDown().reason, detectOverall: detectIdleDownControllers}
}

func detectIdleDownControllers(a *analysis) []finding {
	told := a.clustersWith(func(c diagnosis.Cause) bool { return c.Reason == controllerDown().reason })
	var findings []finding
	for _, o := range a.visited {
		hasRole := o.Is("Cluster") || o.Is("Machine") || a.referrer[o] != nil
		if told[clusterKey(o)] || !hasRole || !a.situationOf(o).isLiving() {
			continue
		}
		found := detectDownControllers(a, o)
		told[clusterKey(o)] = len(found) > 0
		findings = append(findings, found...)
	}
	return findings
}

func detectDownControllers(a *analysis, o *object) []finding {
	const actsOnAll = "it then acts on every one of its objects, and finishes each deletion that is pending."
	var findings []finding
	switch provider := a.providerOf(o); {
	case slices.Contains(o.Holds, kube.ManagedByAnnotation) && !o.Deleting:
		return nil
	case a.lacksIPAMProvider(o):
		message := "the IPAM provider of its pool is not installed: " + qualified(o.Pool) + " has no CRD"
		findings = blameWithoutHope(o, message, advice("Install the IPAM provider of "+o.Pool.Kind+".", actsOnAll))
	case a.isUninstalled(provider):
		message := "it is for " + provider + " to work on, which has no controller here"
		findings = blameWithoutHope(o, message, advice("Install "+provider+" again.", actsOnAll))
	}

	controllers := a.controllersOf(o)
	// The control plane's hook is for the controller of the Machine's owner to remove.
	if owner := a.firstOwner(o); owner != nil && o.Deleting && slices.Contains(o.Hooks, kubeadmHook) {
		controllers = append(controllers, a.controllersOf(owner)...)
	}
	for _, controller := range controllers {
		if controller.Trouble == "" {
			continue
		}
		message := fmt.Sprintf("its controller, %s/%s, is not running: %s",
			controller.Namespace, controller.Name, controller.Trouble)
		findings = append(findings, blame(o, message, a.reviveController(controller))...)
	}
	return findings
}

func (a *analysis) reviveController(controller timeline.Controller) step {
	name := controller.Name
	switch {
	case controller.LogFile != "":
		return look("Find out why the process of "+name+" does not answer.", "tail", "-n", "50", controller.LogFile)
	case controller.Stopped:
		return step{
			danger:  mild,
			action:  "Start " + name + " again.",
			risk:    "someone may have stopped it on purpose. It acts on every cluster, and finishes their deletions.",
			command: a.kubectl.onDeployment(controller, "scale", "--replicas=1"),
		}
	}
	return look("Find out why "+name+" has no ready pod.", a.kubectl.onDeployment(controller, "describe")...)
}
