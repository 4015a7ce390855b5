package diagnose

import "strings"

// kubeadmHook is the control plane's own, and holds each of its Machines until the last moment.
const kubeadmHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"

// hook is a Machine's deletion hook, or a runtime extension that holds a Cluster.
func hook() cause {
	return cause{reason: "Hook", appliesTo: situation.needsOnlyItsController, detect: detectHooks}
}

func detectHooks(a *analysis, o *object) []finding {
	deleting := o.Condition("Deleting")
	if deleting.Reason == "WaitingForBeforeDeleteHook" {
		list := a.kubectl.command("get", "extensionconfigs.runtime.cluster.x-k8s.io")
		return blame(o, "a runtime extension has not allowed its deletion: "+deleting.Message,
			advice("Find out why the BeforeClusterDelete hook blocks.", list...))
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
		if name == kubeadmHook && len(o.Hooks) > 1 {
			continue
		}
		remove := step{
			danger:  risky,
			action:  "Remove the hook from " + o.String() + ".",
			risk:    "whatever its owner does before a Machine goes, such as leaving etcd, is not done.",
			command: a.kubectl.on(o, "annotate", name+"-"),
		}
		findings = append(findings, blame(o, "it has the deletion hook "+name, remove)...)
	}
	return findings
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
