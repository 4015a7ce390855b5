package check

import (
	"errors"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Expectable lists the invariants that a step can expect.
func Expectable() []chaos.Invariant {
	return []chaos.Invariant{chaos.Terminates, chaos.Recovers, chaos.Visible, chaos.NoCollateral, chaos.SameState}
}

// ValidateExpect checks the keys that a step gives an expectable invariant.
// deleted says whether an earlier step deletes something.
func ValidateExpect(s chaos.Step, deleted bool) error {
	var err error
	switch {
	case (len(s.Counts) > 0) != (s.Expect == chaos.SameState):
		return errors.New("counts and expect: same-state go together")
	case s.Mentions != "" && s.Expect != chaos.Visible:
		return yamlfile.At(errors.New("mentions goes with expect: visible"), "mentions")
	case s.Of == "" && (s.Expect == chaos.Recovers || s.Expect == chaos.Visible):
		return fmt.Errorf("expect: %s needs of, the role that it is about", s.Expect)
	case s.Of == "" && s.Expect == chaos.Terminates && !deleted:
		return errors.New("nothing has been deleted; delete something first, or name a role with of")
	case s.Of == "":
	case s.Expect == chaos.NoCollateral || s.Expect == chaos.SameState:
		err = fmt.Errorf("%s takes no role", s.Expect)
	case s.Expect == chaos.Recovers:
		err = yamlfile.OneOf("role that can recover", s.Of,
			chaos.Endpoint, chaos.Cluster, chaos.Machine, chaos.WorkerMachine, chaos.ControlPlaneMachine)
	case s.Expect == chaos.Visible:
		err = yamlfile.OneOf("role", s.Of, append(timeline.ObjectRoles(), chaos.Endpoint)...)
	default:
		err = yamlfile.OneOf("role", s.Of, timeline.ObjectRoles()...)
	}
	return yamlfile.At(err, "of")
}

// HoldsWithoutFault reports whether a step expects what should hold whether or not a fault took effect.
func HoldsWithoutFault(step chaos.Step) bool {
	return step.Expect == chaos.Recovers && (step.Of == chaos.Cluster || step.Of == chaos.Endpoint)
}

// ReadsInventory holds for an invariant whose window should open with a new listing.
func ReadsInventory(invariant chaos.Invariant) bool { return invariant != chaos.Terminates }

// JudgedAfterwards holds for a window that is never met or missed while it is open. The judge looks back over it.
func JudgedAfterwards(w timeline.Window) bool { return w.Invariant == chaos.NoCollateral }

// MissIsHang holds for a window which, if it is missed, leaves something stuck in deletion.
func MissIsHang(w timeline.Window) bool { return w.Invariant == chaos.Terminates }
