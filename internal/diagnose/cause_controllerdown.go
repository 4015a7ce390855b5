package diagnose

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// controllerDown is a controller that is not installed, or does not run.
func controllerDown() cause {
	return cause{
		reason:         "ControllerDown",
		appliesTo:      situation.needsItsController,
		detect:         detectDownControllers,
		beyondDeletion: true,
	}
}

func detectDownControllers(a *analysis, o *object) []finding {
	var findings []finding
	if a.isUninstalled(o) {
		message := "its CRD belongs to " + o.Provider + ", which has no controller here"
		findings = blame(o, message, advice("Install "+o.Provider+" again."))
	}

	controllers := a.controllersOf(o)
	// The control plane's hook is for the controller of the Machine's owner to remove.
	if owner := a.firstOwner(o); owner != nil && slices.Contains(o.Hooks, kubeadmHook) {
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
		return advice("Find out why the process of "+name+" does not answer.", "tail", "-n", "50", controller.LogFile)
	case controller.Stopped:
		return step{
			danger:  mild,
			action:  "Start " + name + " again.",
			risk:    "someone may have stopped it on purpose, and it acts on every cluster.",
			command: a.kubectl.onDeployment(controller, "scale", "--replicas=1"),
		}
	}
	return advice("Find out why "+name+" has no ready pod.", a.kubectl.onDeployment(controller, "describe")...)
}
