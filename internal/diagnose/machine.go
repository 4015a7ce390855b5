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

// A stage is how far a Machine has come on its way into service.
type stage int

const (
	needsBootstrapData stage = iota
	needsInfrastructure
	needsNode
	needsHealthyNode
	// needsReadiness covers a control plane's components, readiness gates and a failed health check.
	needsReadiness
	inService
)

func (g *graph) stageOf(machine *object) stage {
	_, nodeIsUnwell := firstAbnormal(machine, "NodeReady", "NodeHealthy")
	_, isUnready := firstAbnormal(machine, "Ready", "Available", "Updating")
	infraIsGone := g.isGone(g.resolve(machine, machine.Infrastructure), machine.Infrastructure)
	switch {
	case machine.Bootstrap.Name != "" && machine.DataSecret == "" && !machine.Provisioned:
		return needsBootstrapData
	case !machine.Provisioned || isFalse(machine, "InfrastructureReady") || infraIsGone:
		return needsInfrastructure
	case machine.Node == "":
		return needsNode
	case nodeIsUnwell:
		return needsHealthyNode
	case isUnready || isFalse(machine, healthCheckSucceeded):
		return needsReadiness
	}
	return inService
}

const healthCheckSucceeded = "HealthCheckSucceeded"

func (g *graph) isInService(machine *object) bool {
	return !machine.Deleting && g.stageOf(machine) == inService
}

func (g *graph) waitOfMachine(o *object) wait {
	switch g.stageOf(o) {
	case needsBootstrapData:
		return waitSince(o, "for its bootstrap data", o.CreatedAt, "BootstrapConfigReady", "BootstrapReady")
	case needsInfrastructure:
		since := lastTransition(o, "BootstrapConfigReady", "BootstrapReady", "InfrastructureReady")
		return waitSince(o, "for its "+o.Infrastructure.Kind, since, "InfrastructureReady")
	case needsNode:
		return waitSince(o, "for its Node to join", o.Transitions["InfrastructureReady"], "NodeHealthy")
	case needsHealthyNode:
		return waitOn(o, "for its Node, "+o.Node+", to be healthy", "NodeReady", "NodeHealthy")
	case needsReadiness:
		return waitOn(o, "to be ready", "Ready", "Available", "Updating", healthCheckSucceeded)
	}
	return wait{}
}
