// Package check judges a timeline. It is pure: no cluster, clock or file.
// Each invariant has a file, and a line in invariants.
package check

import (
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// invariants is the table of invariants. What every run is judged on is reported in this order, and the
// first violation is the verdict's reason.
func invariants() []invariant {
	return []invariant{
		terminates(),
		noLeak(),
		order(),
		moves(),
		sameMachines(),
		sameEndpoint(),
		atMostOne(),
		noCollateral(),
		recovers(),
		visible(),
		sameState(),
		eventually(),
		always(),
		noCrash(),
		settles(),
	}
}

// An invariant holds all that is particular to one guarantee. Only its name is required.
type invariant struct {
	name     chaos.Invariant
	step     stepRules
	window   windowRules
	everyRun runRules
	// diagnose adds a violation to the diagnosis. By default the violation is its own cause.
	diagnose func(*diagnose.Request, evidence, Violation)
}

// stepRules are for an invariant that a step can expect. It must set validate and open.
type stepRules struct {
	needsCounts   bool
	takesMentions bool
	// hasExpression means that the step needs `that`, and can take any target.
	hasExpression bool
	// validate checks the step's role. deleted says whether an earlier step deletes something.
	validate func(step chaos.Step, deleted bool) error
	// holdsWithoutFault reports whether it should hold of a role even if no fault took effect.
	holdsWithoutFault func(chaos.Role) bool
	// readsInventory means that its window should open with a new listing.
	readsInventory bool
	// open adjusts a window that runs from the end of the last step.
	open func(s *timeline.State, w timeline.Window, now time.Duration) (timeline.Window, error)
}

// windowRules are for an invariant that is judged over an interval. It must set either judge, or both
// satisfied and missed.
type windowRules struct {
	// needsInventory means that it cannot be met, and so is not missed, while the inventory fails.
	needsInventory bool
	// satisfied is the test. Without one, a window is never met or missed while it is open.
	satisfied func(*timeline.State, timeline.Window) bool
	// missed says what was wrong when the time ran out. bound is that time, rounded for messages.
	missed func(s *timeline.State, w timeline.Window, bound time.Duration) findings
	// judge replaces the rule that the test must hold at the close. It also returns the time taken.
	judge func(t *timeline.Timeline, w timeline.Window, recorded time.Duration) (time.Duration, findings)

	// mustLast means that a window never closes early.
	mustLast bool
	// refuted closes a window that can no longer be met.
	refuted func(*timeline.State) bool
	// mayNotLast keeps a satisfied window open, since a deletion under way may take what satisfies it.
	mayNotLast func(*timeline.State, timeline.Window) bool
	// missIsHang means that a miss leaves the window's objects stuck in deletion.
	missIsHang bool

	// measured reports whether a result lists a window's time.
	measured func(timeline.Window) bool
	// testedOnce spares the search for the moment at which a window was met.
	testedOnce bool
	// diagnosedAtEnd means that a miss is explained by the state at the end of the run, not at the deadline.
	diagnosedAtEnd bool

	// starved replaces the rule that load excuses only a cluster which is still changing.
	starved func(*timeline.Timeline, timeline.Window) string
	// hiddenProgress says why a cluster may be changing although no watched object shows it, or returns "".
	hiddenProgress func(*timeline.State, timeline.Window) string
	// sinceInRevision0 works out Since, which such a record lacks. By default it is the window's start.
	sinceInRevision0 func(*timeline.Timeline, timeline.Window) time.Duration
}

// runRules are what is judged in every run, whatever its steps. Judge applies them in this order.
type runRules struct {
	// problems rule out a pass. They are listed before those of windows.
	problems func(*timeline.Timeline) []string
	// violations are listed after those of windows.
	violations func(*timeline.Timeline) []Violation
	// unlessReported comes next. A violation is left out if this invariant already has one for its object.
	unlessReported func(*timeline.Timeline) findings
	notes          func(*timeline.Timeline) []string
}

// invariantNamed returns a line of the table. A record from a later release may name one that is not there.
func invariantNamed(name chaos.Invariant) invariant {
	for _, inv := range invariants() {
		if inv.name == name {
			return inv
		}
	}
	return invariant{name: name, window: windowRules{measured: notOfBystander}}
}

func notOfBystander(w timeline.Window) bool { return !w.Bystander }
