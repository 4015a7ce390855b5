package diagnose

// infraMachineGone is a Machine that is meant to stay, and has lost its infrastructure machine.
func infraMachineGone() cause {
	return cause{
		reason:    "InfraMachineGone",
		appliesTo: situation.isLiving,
		detect:    detectGoneInfraMachine,
		isDue:     afterLag,
	}
}

func detectGoneInfraMachine(a *analysis, o *object) []finding {
	cluster := a.livingCluster(o)
	if !o.Is("Machine") || cluster == nil || !a.isMissing(o, o.Infrastructure) || a.signOfMove(cluster) != "" {
		return nil
	}
	message := "its " + o.Infrastructure.Kind + ", " + o.Infrastructure.Name + ", is gone"
	if o.InControlPlane && len(a.controlPlaneMachines(o)) == 1 && isInitialized(cluster) {
		return blame(o, message+", and it was the only control plane Machine", step{
			danger: risky,
			action: "Restore etcd from a backup, or else delete " + cluster.String() + " and create it anew.",
			risk:   "what changed since the backup is lost. A deletion destroys the workers and their disks too.",
		})
	}
	return blame(o, message, a.replaceMachine(o)...)
}
