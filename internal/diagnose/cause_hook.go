package diagnose

import (
	"slices"
	"strings"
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

// isControlPlaneHook holds for the hook by which a control plane takes a Machine out of etcd. Other control planes
// name theirs after kubeadm's.
func isControlPlaneHook(machine *object, name string) bool {
	isAlike := strings.HasPrefix(name, "pre-terminate.") && strings.HasSuffix(name, "-cleanup")
	return name == kubeadmHook || (machine.InControlPlane && isAlike)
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
		if isControlPlaneHook(o, name) && !hasOnlyControlPlaneHooks(o) {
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
