// Package diagnose finds what keeps an object from going, by rules about the Cluster API contract and not about
// any scenario. It is pure: it reads a snapshot. Each cause has a file, and a line in causes.
package diagnose

// causes is the table of causes, in the order in which they are looked for and reported.
func causes() []cause {
	return []cause{
		notDeleting(),

		// Each of these that is found is reported.
		foreignFinalizer(),
		webhookDown(),
		paused(),
		unknownKind(),
		controllerDown(),
		deleteDenied(),
		clusterGone(),
		ownerGone(),
		infraClusterGone(),
		hook(),
		drainBlocked(),
		volumeAttached(),
		secretMissing(),
		namespaceContent(),

		// These are fallbacks, so only the first that is found is reported.
		controllerError(),
		suspectedPolicy(),
		unexplained(),

		// This needs every object to have been examined.
		cycle(),
	}
}

// A cause is one reason why an object does not go.
type cause struct {
	// reason is the fixed word by which programs know the cause.
	reason string
	// appliesTo picks the objects that detect is asked about.
	appliesTo func(situation) bool
	// detect returns nothing if the cause does not hold. Each finding carries its remediation steps.
	detect func(*analysis, *object) []finding
	// detectOverall replaces those two for a cause that lies in no single object. It runs last.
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
}

// blame returns a single finding.
func blame(o *object, message string, steps ...step) []finding {
	return []finding{{object: o, message: message, steps: steps}}
}

// A situation is how far an object's deletion has come. Its methods are the values for cause.appliesTo.
type situation struct {
	deleting bool
	// waiting means that it waits for other objects that are being deleted.
	waiting bool
	// ownFinalizer is false once its own controller has finished, and only others' finalizers are left.
	ownFinalizer bool
}

func (s situation) isNotDeleting() bool { return !s.deleting }

func (s situation) isDeleting() bool { return s.deleting }

// isNextToGo holds for an object that is being deleted and waits for no other.
func (s situation) isNextToGo() bool { return s.deleting && !s.waiting }

func (s situation) needsItsController() bool { return s.deleting && s.ownFinalizer }

func (s situation) needsOnlyItsController() bool { return s.needsItsController() && !s.waiting }
