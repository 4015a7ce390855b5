package diagnose

import "cmp"

// volumeAttached is a Machine that waits for its Node's volumes to be detached.
func volumeAttached() cause {
	return cause{reason: "VolumeAttached", appliesTo: situation.needsOnlyItsController, detect: detectAttachedVolume}
}

func detectAttachedVolume(a *analysis, o *object) []finding {
	if deletionStage(o) != waitingForVolumeDetach {
		return nil
	}
	detail := cmp.Or(o.Condition("Deleting").Message, o.Condition(volumeDetachSucceeded).Message)
	detach := advice("In the workload cluster, get the CSI driver to detach the volumes of " + o.Node + ".")
	skip := step{
		danger:  risky,
		action:  "Stop waiting for the volumes of " + o.String() + ".",
		risk:    "some providers destroy a disk with the machine that holds it.",
		command: a.kubectl.on(o, "annotate", "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach=true"),
	}
	return blame(o, "a volume is still attached to its Node: "+detail, detach, skip)
}
