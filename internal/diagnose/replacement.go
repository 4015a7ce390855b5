package diagnose

import (
	"fmt"
	"slices"
)

// investigate returns the steps for an object that does not come up: to look at it, and to do without it.
func (a *analysis) investigate(o *object) []step {
	steps := []step{look("See all that "+o.String()+" says.", a.kubectl.on(o, "describe")...)}
	steps = append(steps, a.readLogs(o)...)
	if machine := a.machineOf(o); machine != nil {
		if undo := a.undoRollout(machine); len(undo) > 0 {
			return append(steps, undo...) // A replacement would come from the same template.
		}
		steps = append(steps, a.replaceMachine(machine)...)
	}
	return steps
}

// replaceMachine returns no step unless something would make another Machine.
func (a *analysis) replaceMachine(machine *object) []step {
	owner := a.firstOwner(machine)
	if owner == nil || owner.Leaving() || !hasMachines(owner) || !a.canMakeMachines(owner) || machine.Deleting {
		return nil
	}
	replace := step{
		danger:  risky,
		action:  "Delete " + machine.String() + ", and its " + owner.Kind + " makes another.",
		risk:    "the machine is destroyed, with its local disks and whatever would tell why it failed.",
		command: a.kubectl.on(machine, "delete", "--wait=false"),
	}
	if machine.InControlPlane {
		replace.risk += " etcd has a member fewer meanwhile, so have a backup."
	}
	return []step{guarded(a.mayRetire(machine), machine, replace)}
}

func (g *graph) canMakeMachines(owner *object) bool {
	cluster := g.livingCluster(owner)
	if cluster == nil || g.isUnreachable(cluster) || len(g.pausedBy(owner)) > 0 || len(owner.Holds) > 0 {
		return false
	}
	// One of these may only be waiting for the last Machine to go.
	isDeleting := func(o *object) bool { return o.Deleting }
	if slices.ContainsFunc(g.findAll(cluster, cluster.Infrastructure, cluster.ControlPlane), isDeleting) {
		return false
	}
	return !g.isMissing(owner, owner.InfraTemplate) && !g.isMissing(owner, owner.BootstrapTemplate)
}

// undoRollout returns a step if a worker comes from a new template, and only that differs from one that works.
func (a *analysis) undoRollout(machine *object) []step {
	set := a.firstOwner(machine)
	if set == nil || !set.Is("MachineSet") || slices.ContainsFunc(a.machinesOwnedBy(set), a.isInService) {
		return nil
	}
	deployment := a.firstOwner(set)
	if deployment == nil || deployment.InTopology || deployment.InfraTemplate != set.InfraTemplate {
		return nil
	}
	for _, earlier := range a.owned[deployment.UID] {
		template := earlier.InfraTemplate
		isAlike := earlier.Object.Version == set.Object.Version && earlier.BootstrapTemplate == set.BootstrapTemplate
		works := slices.ContainsFunc(a.machinesOwnedBy(earlier), a.isInService) && a.find(earlier, template) != nil
		if !isAlike || !works || template == set.InfraTemplate || template.Kind != set.InfraTemplate.Kind {
			continue
		}
		patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"infrastructureRef":{"name":%q}}}}}`, template.Name)
		return []step{{
			danger:  mild,
			action:  "Point " + deployment.String() + " back at the template " + template.Name + ", which works.",
			risk:    "the machines from " + set.InfraTemplate.Name + ", none of which is ready, are destroyed.",
			command: a.kubectl.mergePatch(deployment, patch),
		}}
	}
	return nil
}
