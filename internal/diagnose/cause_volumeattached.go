package diagnose

import "cmp"

// volumeAttached is a Machine that waits for its Node's volumes to be detached.
func volumeAttached() cause {
	return cause{
		reason:    "VolumeAttached",
		appliesTo: situation.needsOnlyItsController,
		detect:    detectAttachedVolume,
		isDue:     afterStandstill,
	}
}

func detectAttachedVolume(a *analysis, o *object) []finding {
	if deletionStage(o) != waitingForVolumeDetach {
		return nil
	}
	detail := cmp.Or(o.Condition("Deleting").Message, o.Condition(volumeDetachSucceeded).Message)
	detach := advice("In the workload cluster, get the CSI driver to detach the volumes of "+o.Node+".",
		"a volume that is detached by force can lose data, and "+goesOn)
	skip := step{
		danger:  risky,
		action:  "Stop waiting for the volumes of " + o.String() + ".",
		risk:    "some providers destroy a disk with the machine that holds it.",
		command: a.kubectl.on(o, "annotate", "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach=true"),
	}
	message := "a volume is still attached to its Node: " + detail
	if !a.mayRetire(o) {
		return blame(o, message, guarded(false, o, skip))
	}
	return blame(o, message, detach, skip)
}
