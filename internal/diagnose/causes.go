// Package diagnose finds what keeps an object from going, or from getting what it asks for, by rules about the Cluster
// API contract and not about any scenario. It is pure: it reads a snapshot. Each cause has a file, and a line in
// causes.
package diagnose

// causes is the table of causes, in the order in which they are looked for and reported.
func causes() []cause {
	return []cause{
		notDeleting(),

		// Each of these that is found is reported.
		foreignFinalizer(),
		webhookDown(),
		halfMoved(),
		paused(),
		unknownKind(),
		controllerDown(),
		deleteDenied(),
		clusterGone(),
		ownerGone(),
		infraClusterGone(),
		clusterStays(),
		hook(),
		drainBlocked(),
		volumeAttached(),
		secretMissing(),
		namespaceContent(),
		referenceMissing(),
		infraMachineGone(),
		held(),
		readinessGate(),

		// These are fallbacks, so only the first that is found is reported.
		failed(),
		nodeGone(),
		controllerError(),
		nodeNotReady(),
		suspectedPolicy(),
		unexplained(),
		stalled(),

		// This comes on top of whatever made a Machine unhealthy.
		remediationBlocked(),

		// These need every object to have been examined.
		cycle(),
		workloadUnreachable(),
		idleControllerDown(),
		idleControllerError(),
		noProgress(),
	}
}

// A cause is one reason why an object is stuck.
type cause struct {
	// reason is the fixed word by which programs know the cause.
	reason string
	// appliesTo picks the objects that detect is asked about.
	appliesTo func(situation) bool
	// detect returns nothing if the cause does not hold. Each finding carries its remediation steps.
	detect func(*analysis, *object) []finding
	// isDue is set for a cause that is a normal state for a while. Until it holds, the object is in progress.
	isDue func(*analysis, *object) bool
	// detectOverall replaces those for a cause that lies in no single object. It runs last.
	detectOverall func(*analysis) []finding
	// fallback marks a cause that is looked for only if no earlier one was found.
	fallback bool
	// beyondDeletion marks a cause that stops any reconcile, and so also explains a violation that is no hang.
	beyondDeletion bool
}

// A finding is one instance of a cause.
type finding struct {
	// object is the one to blame, which need not be the one that was examined.
	object *object
	// parent is where the object goes in the tree, if it has no place there yet.
	parent   *object
	message  string
	steps    []step
	ruledOut []string
	outlook  outlook
}

// An outlook says whether an object's controller will finish its deletion once a finding has been dealt with.
type outlook int

const (
	mendable outlook = iota
	mayNeverFinish
	// notItsControllers is for a finding that does not stand in that controller's way.
	notItsControllers
)

// blameWithoutHope is blame for a finding after which the object's finalizer may have to be stripped.
func blameWithoutHope(o *object, message string, steps ...step) []finding {
	return []finding{{object: o, message: message, steps: steps, outlook: mayNeverFinish}}
}

// blame returns a single finding.
func blame(o *object, message string, steps ...step) []finding {
	return []finding{{object: o, message: message, steps: steps}}
}

// blameLoss is for an object that has lost another. There is hope while its controller fails on something else.
func blameLoss(o *object, message string, steps ...step) []finding {
	if hasOtherError(o) {
		return blame(o, message, append(steps, advice("Fix what the logged error names.", goesOn))...)
	}
	return blameWithoutHope(o, message, steps...)
}
