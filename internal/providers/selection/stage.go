package selection

import (
	"fmt"

	"github.com/capsize-e2e/capsize/internal/steps"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
)

// unreachedStage names the first step that needs a cluster to get further than the provider's do.
func (r Rules) unreachedStage(s chaos.Scenario) string {
	traits := steps.Traits(r.Prepared.Catalog, s)
	for i, step := range s.Steps {
		stage := stageOf(step)
		if traits[i].NeedsWorkload {
			stage = profile.Ready
		}
		if !r.Profile.Reaches(stage) {
			return fmt.Sprintf("step %d needs the stage %s, and the clusters of %s stop at %s",
				i+1, stage, r.Profile.Name, r.Profile.StopsAt)
		}
	}
	return ""
}

func stageOf(step chaos.Step) profile.Stage {
	if step.Expect == chaos.Recovers || step.Expect == chaos.SameState {
		return profile.Ready
	}
	role := step.When.Role
	provisioned := step.When.State == chaos.Provisioned
	switch {
	case step.When.State == chaos.Ready, role == chaos.Endpoint:
		return profile.Ready
	case role == chaos.WorkerMachine:
		return profile.Ready // A MachineSet makes none until the control plane is up.
	case role == chaos.ControlPlane && provisioned:
		return profile.Ready
	case isMachine(role) && provisioned:
		return profile.Machines
	case isMachine(role), provisioned:
		return profile.Infrastructure
	}
	return profile.Reconciled
}

func isMachine(role chaos.Role) bool {
	return role == chaos.Machine || role == chaos.ControlPlaneMachine || role == chaos.InfraMachine
}
