package diagnose

// A situation is where an object stands. Its methods are the values for cause.appliesTo.
type situation struct {
	deleting bool
	// mustGo means that it should be being deleted, and is not.
	mustGo bool
	// waiting means that the next move is not its own controller's.
	waiting bool
	// ownFinalizer is false once its own controller has finished, and only others' finalizers are left.
	ownFinalizer bool
}

func (s situation) isNotDeleting() bool { return s.mustGo }

func (s situation) isDeleting() bool { return s.deleting }

// isLiving holds for an object that is meant to stay.
func (s situation) isLiving() bool { return !s.deleting && !s.mustGo }

// isNextToGo holds for an object that is being deleted and waits for no other.
func (s situation) isNextToGo() bool { return s.deleting && !s.waiting }

// isNextToGrow holds for an object that is meant to stay, lacks something, and waits for no other.
func (s situation) isNextToGrow() bool { return s.isLiving() && !s.waiting }

func (s situation) isNext() bool { return s.isNextToGo() || s.isNextToGrow() }

func (s situation) needsItsController() bool { return s.deleting && s.ownFinalizer }

func (s situation) needsOnlyItsController() bool { return s.needsItsController() && !s.waiting }

// isControlled holds for as long as an object's controller has a part to play.
func (s situation) isControlled() bool { return s.isLiving() || s.needsItsController() }

// isDueForWork holds for an object that its controller should be working on now.
func (s situation) isDueForWork() bool { return s.isNextToGrow() || s.needsItsController() }
