package diagnose

// The conditions by which a Machine on v1beta1 reports its deletion.
const (
	drainingSucceeded         = "DrainingSucceeded"
	volumeDetachSucceeded     = "VolumeDetachSucceeded"
	preTerminateHookSucceeded = "PreTerminateDeleteHookSucceeded"
)

// Stages of a Machine's deletion, as the reason of its Deleting condition gives them on v1beta2.
const (
	drainingNode           = "DrainingNode"
	waitingForVolumeDetach = "WaitingForVolumeDetach"
)

// deletionStage returns the stage that a Machine is at. On v1beta1 it knows only those two.
func deletionStage(o *object) string {
	if stage := o.Condition("Deleting").Reason; stage != "" {
		return stage
	}
	// On v1beta1 a drain that was given up stays False, so the later stages are asked first.
	switch {
	case o.Condition(preTerminateHookSucceeded).Type != "":
		return ""
	case o.Condition(volumeDetachSucceeded).Status == "False":
		return waitingForVolumeDetach
	case o.Condition(drainingSucceeded).Status == "False":
		return drainingNode
	}
	return ""
}
