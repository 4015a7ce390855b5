package diagnose

import (
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// ownerGone is an object that has outlived an owner, while its Cluster is still there.
func ownerGone() cause {
	return cause{
		reason:    "OwnerGone",
		appliesTo: situation.needsOnlyItsController,
		detect:    detectGoneOwner,
		isDue:     isOrphanOverdue,
	}
}

// isOrphanOverdue gives a cloud its time where the garbage collector has deleted an object after its owner. That is
// the usual order, except under Cluster API's own kinds, which wait for what they own.
func isOrphanOverdue(a *analysis, o *object) bool {
	if a.isCollected(o) {
		return isDeletionOverdue(a, o)
	}
	return afterLag(a, o)
}

func (g *graph) isCollected(o *object) bool {
	return o.Group != kube.CoreGroup && o.Owners[g.goneOwner(o)].Group != kube.CoreGroup
}

func detectGoneOwner(a *analysis, o *object) []finding {
	index := a.goneOwner(o)
	if index < 0 || a.hasLostCluster(o) || (a.isCollected(o) && hasOtherError(o)) {
		return nil
	}
	owner := o.Owners[index]
	message := goneMessage("owner", owner)
	// A provider's object finds its Machine or Cluster by that reference, and would do nothing without it.
	if o.Group != kube.CoreGroup {
		return blameLoss(o, message)
	}
	path := fmt.Sprint("/metadata/ownerReferences/", index)
	disown := step{
		danger:  mild,
		action:  "Remove the reference from " + o.String() + " to its lost owner.",
		risk:    goesOn,
		command: a.kubectl.jsonPatch(o, testOperation(path+"/uid", owner.UID), removeOperation(path)),
	}
	return blame(o, message, guarded(a.mayRetire(o), o, disown))
}

// goneOwner returns the index of an owner that has gone, or -1.
func (g *graph) goneOwner(o *object) int {
	return slices.IndexFunc(o.Owners, func(ref timeline.Ref) bool { return g.isGone(g.byUID[ref.UID], ref) })
}
