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
		isDue:     afterLag,
	}
}

func detectGoneOwner(a *analysis, o *object) []finding {
	index := a.goneOwner(o)
	if index < 0 || a.hasLostCluster(o) {
		return nil
	}
	owner := o.Owners[index]
	message := goneMessage("owner", owner)
	// A provider's object finds its Machine or Cluster by that reference, and would do nothing without it.
	if o.Group != kube.CoreGroup {
		return blameWithoutHope(o, message)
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
