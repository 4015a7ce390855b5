package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// foreignFinalizer is a finalizer that the object's own controller will never remove.
func foreignFinalizer() cause {
	return cause{
		reason:    "ForeignFinalizer",
		appliesTo: situation.isDeleting,
		detect:    detectForeignFinalizers,
		isDue:     isHeldByOthers,
	}
}

// isHeldByOthers gives a finalizer's owner time while the object's own controller is at work, or if it is seen to run.
func isHeldByOthers(a *analysis, o *object) bool {
	if hasOwnFinalizer(o) || a.isSecretInUse(o) {
		return a.isOverdue(o.DeletedAt, cloudStep)
	}
	isOrphaned := func(finalizer string) bool { return isForeign(o, finalizer) && a.runningOwner(o, finalizer) == nil }
	return slices.ContainsFunc(o.Finalizers, isOrphaned) || afterStandstill(a, o)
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
		steps := []step{advice(fmt.Sprintf("Have the owner of %s finish with %s.", finalizer, o), goesOn)}
		if owner := a.runningOwner(o, finalizer); owner != nil {
			steps = append(steps, a.readLog(o, *owner))
		} else if !a.isSecretInUse(o) {
			remove := step{
				danger:  lastResort,
				action:  "As a last resort, if its owner has gone, remove " + finalizer + " from " + o.String() + ".",
				risk:    "it strands whatever that finalizer's owner would have cleaned up.",
				command: a.removeFinalizers(o, finalizer),
			}
			steps = append(steps, remove)
		}
		findings = append(findings, finding{
			object:  o,
			message: fmt.Sprintf("the finalizer %s is not its own controller's: %s added it", finalizer, author),
			steps:   steps,
			outlook: notItsControllers,
		})
	}
	return findings
}

// isSecretInUse holds for a Secret whose owner is still there. It may have the credentials that the owner needs to go.
func (g *graph) isSecretInUse(o *object) bool {
	isThere := func(owner timeline.Ref) bool { return !g.isGone(g.byUID[owner.UID], owner) }
	return o.Kind == "Secret" && slices.ContainsFunc(o.Owners, isThere)
}
