package diagnose

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// kubeadmHook is the control plane's own, and holds each of its Machines until the last moment.
const kubeadmHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"

// hook is a Machine's deletion hook, or a runtime extension that holds a Cluster.
func hook() cause {
	return cause{
		reason:    "Hook",
		appliesTo: situation.needsOnlyItsController,
		detect:    detectHooks,
		isDue:     afterStandstill,
	}
}

// isControlPlaneHook holds for a hook of a Machine's control plane. Those other than kubeadm's call theirs after their
// kinds, as RKE2ControlPlane does rke2-cleanup.
func isControlPlaneHook(machine *object, name string) bool {
	_, purpose, _ := strings.Cut(name, "/")
	firstWord, _, _ := strings.Cut(purpose, "-")
	isNamed := func(owner timeline.Ref) bool { return strings.EqualFold(owner.Kind, firstWord+"ControlPlane") }
	return name == kubeadmHook || slices.ContainsFunc(machine.Owners, isNamed)
}

// isGuardedByControlPlane holds if a Machine's control plane will take it out of etcd before it is destroyed.
func isGuardedByControlPlane(machine *object) bool {
	return slices.ContainsFunc(machine.Hooks, func(name string) bool {
		return strings.HasPrefix(name, "pre-terminate.") && isControlPlaneHook(machine, name)
	})
}

func detectHooks(a *analysis, o *object) []finding {
	deleting := o.Condition("Deleting")
	if deleting.Reason == "WaitingForBeforeDeleteHook" {
		list := a.kubectl.command("get", "extensionconfigs.runtime.cluster.x-k8s.io")
		return blame(o, "a runtime extension has not allowed its deletion: "+deleting.Message,
			look("Find out why the BeforeClusterDelete hook blocks.", list...))
	}

	// A hook is a cause only at its own stage, and the control plane's only when it is the last.
	if !isAtHookStage(o) {
		return nil
	}
	var findings []finding
	for _, name := range o.Hooks {
		if deleting.Reason == "WaitingForPreDrainHook" && !strings.HasPrefix(name, "pre-drain") {
			continue
		}
		if isControlPlaneHook(o, name) && strings.HasPrefix(name, "pre-terminate") && !hasOnlyControlPlaneHooks(o) {
			continue
		}
		findings = append(findings, blame(o, "it has the deletion hook "+name, a.liftHook(o, name)...)...)
	}
	return findings
}

func hasOnlyControlPlaneHooks(o *object) bool {
	return !slices.ContainsFunc(o.Hooks, func(name string) bool { return !isControlPlaneHook(o, name) })
}

// liftHook offers to remove a hook only if nothing that could remove it is seen to be there.
func (a *analysis) liftHook(o *object, name string) []step {
	remove := step{
		danger:  risky,
		action:  "If its owner has gone, remove the hook " + name + " from " + o.String() + ".",
		risk:    "the machine is destroyed, and whatever the hook's owner does before that is not done.",
		command: a.kubectl.on(o, "annotate", name+"-"),
	}
	if isControlPlaneHook(o, name) {
		if owner := a.firstOwner(o); owner != nil && !owner.Gone {
			describe := look("See what "+owner.String()+" waits for.", a.kubectl.on(owner, "describe")...)
			return append(a.readLogs(owner), describe)
		}
		if len(o.Owners) > 0 && a.goneOwner(o) < 0 {
			return []step{look("See what the " + o.Owners[0].Kind + " " + o.Owners[0].Name + " waits for.")}
		}
		return []step{guarded(a.mayLose(o), o, remove)}
	}
	finish := advice("Have the owner of "+name+" finish with "+o.String()+".", goesOn)
	for _, controller := range a.Controllers {
		if controller.Name == o.SetBy[name] && controller.Trouble == "" {
			return []step{a.readLog(o, controller), finish}
		}
	}
	if !a.mayRetire(o) {
		return []step{guarded(false, o, remove)}
	}
	return []step{finish, remove}
}

func isAtHookStage(o *object) bool {
	if o.Condition(preTerminateHookSucceeded).Status == "False" {
		return true
	}
	if stage := o.Condition("Deleting").Reason; stage != "" {
		return strings.Contains(stage, "Hook")
	}
	return o.Condition(drainingSucceeded).Status != "False" && o.Condition(volumeDetachSucceeded).Status != "False"
}
