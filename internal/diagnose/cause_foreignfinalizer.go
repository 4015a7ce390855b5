package diagnose

import (
	"cmp"
	"fmt"
)

// foreignFinalizer is a finalizer that the object's own controller will never remove.
func foreignFinalizer() cause {
	return cause{reason: "ForeignFinalizer", appliesTo: situation.isDeleting, detect: detectForeignFinalizers}
}

func detectForeignFinalizers(a *analysis, o *object) []finding {
	var findings []finding
	for _, finalizer := range o.Finalizers {
		if !isForeign(o, finalizer) {
			continue
		}
		author := cmp.Or(o.SetBy[finalizer], "someone else")
		if author == genericManager {
			author = "another controller"
		}
		finish := advice(fmt.Sprintf("Have %s finish with %s, and remove %s.", author, o, finalizer))
		remove := step{
			danger:  lastResort,
			action:  "As a last resort, remove " + finalizer + " alone from " + o.String() + ".",
			risk:    "it strands whatever that finalizer's owner would have cleaned up.",
			command: a.removeFinalizers(o, finalizer),
		}
		message := fmt.Sprintf("the finalizer %s is not its own controller's: %s added it", finalizer, author)
		findings = append(findings, blame(o, message, finish, remove)...)
	}
	return findings
}
