package diagnose

import (
	"cmp"
	"time"
)

// How long a wait may last before it is a cause.
const (
	// listingLag covers objects that are made together, and kinds that are listed one after another.
	listingLag = 10 * time.Second
	// controllerStep covers what a controller does by itself. Cluster API retries a connection after 30 s.
	controllerStep = 45 * time.Second
	// cloudStep covers what a cloud does, where no other machine shows how long that takes.
	cloudStep = 15 * time.Minute
	// longestStep is the most that any one step is taken to need.
	longestStep = time.Hour
)

// isOverdue holds once something has lasted longer than it may. So it does if its start is not known.
func (a *analysis) isOverdue(since time.Time, patience time.Duration) bool {
	if a.stuckAfter != nil {
		patience = *a.stuckAfter
	}
	return patience == 0 || a.Taken.Sub(since) >= patience
}

// afterLag, like the other functions whose names begin so, is a value for cause.isDue.
func afterLag(a *analysis, o *object) bool {
	return a.isOverdue(latest(o.CreatedAt, o.DeletedAt), listingLag)
}

func afterStep(a *analysis, o *object) bool { return a.isOverdue(a.lastProgress(o), controllerStep) }

// afterStandstill is for a stage of a deletion, whose start only the object's last change shows.
func afterStandstill(a *analysis, o *object) bool {
	return a.isOverdue(latest(o.DeletedAt, o.WrittenAt), controllerStep) || a.isOverdue(o.DeletedAt, cloudStep)
}

func afterUsualTime(a *analysis, o *object) bool {
	return a.isOverdue(a.lastProgress(o), a.patienceWith(o))
}

// lastProgress returns when an object began to wait or, if later, when what it rests on last moved.
func (g *graph) lastProgress(o *object) time.Time {
	if o.Deleting {
		return o.DeletedAt
	}
	progress := g.waitOf(o).since
	if cluster := g.clusterOf(o); cluster != nil {
		needed := []string{"InfrastructureReady", "ControlPlaneInitialized", remoteConnectionProbe}
		for _, conditionType := range needed {
			if isTrue(cluster, conditionType) {
				progress = latest(progress, cluster.Transitions[conditionType])
			}
		}
		progress = latest(progress, cluster.Transitions["Paused"])
	}
	if o.Is("Machine") {
		return progress
	}
	related := append(g.parts(o), o)
	if cluster := g.clusterOf(o); cluster != nil && makesWorkers(o) {
		related = append(related, g.controlPlaneOf(cluster)...)
	}
	for _, other := range related {
		progress = latest(progress, lastChange(other), other.DeletedAt)
	}
	if machine := g.machineOf(o); machine != nil {
		progress = latest(progress, lastTransition(machine, "BootstrapConfigReady", "BootstrapReady"))
	}
	return progress
}

// patienceWith returns how long an object's next step may take.
func (g *graph) patienceWith(o *object) time.Duration {
	machine := g.machineOf(o)
	switch {
	case isUntouched(o) || hasMachines(o) || o.Is("Cluster") || o.Is("ClusterClass"):
		return controllerStep
	case g.isInfrastructure(o) && o.Provisioned && g.hasLostConnection(o):
		return 0 // Cluster API has waited already, before it called the connection lost.
	case waitForHostedUpgrade(o).exists():
		return longestStep
	case machine == nil:
		return cloudStep
	case g.stageOf(machine) == needsBootstrapData:
		return 3 * controllerStep // Its controller may have to retry both a lock and a connection.
	case machine.Condition("Available").Reason == "WaitingForMinReadySeconds":
		return longestStep
	}
	const margin = 3
	if usual := g.usualTime(machine); usual > 0 {
		return max(margin*usual, controllerStep)
	}
	return cloudStep
}

// isUntouched holds for an object that shows no sign of any controller.
func isUntouched(o *object) bool {
	return len(o.Conditions) == 0 && len(o.Finalizers) == 0 && len(o.Reporters) == 0 && len(o.Holds) == 0
}

// A usualKey names a stage of the machines of one kind in one namespace.
type usualKey struct {
	namespace, infraKind string
	hasInfrastructure    bool
}

// usualTime returns the longest that a like Machine took over the stage that one is at, or 0 if none shows that.
func (g *graph) usualTime(machine *object) time.Duration {
	key := usualKey{
		namespace:         machine.Namespace,
		infraKind:         qualified(machine.Infrastructure),
		hasInfrastructure: g.stageOf(machine) > needsInfrastructure,
	}
	if usual, known := g.usual[key]; known {
		return usual
	}
	var longest time.Duration
	for _, other := range g.inNamespace[key.namespace] {
		isAlike := other.Is("Machine") && qualified(other.Infrastructure) == key.infraKind
		if !isAlike || other.Copied || g.stageOf(other) <= needsHealthyNode {
			continue
		}
		from := lastTransition(other, "BootstrapConfigReady", "BootstrapReady")
		to := other.Transitions["InfrastructureReady"]
		if key.hasInfrastructure {
			from, to = to, cmp.Or(other.Transitions["NodeReady"], other.Transitions["NodeHealthy"])
		}
		// A condition that has flapped since says nothing of the start.
		if !from.IsZero() && to.Sub(other.CreatedAt) <= longestStep {
			longest = max(longest, to.Sub(from), time.Second)
		}
	}
	g.usual[key] = longest
	return longest
}
