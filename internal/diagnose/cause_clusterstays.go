package diagnose

import (
	"fmt"
	"slices"
)

// clusterStays is a control plane or an infrastructure cluster that someone has deleted without its Cluster.
func clusterStays() cause {
	return cause{
		reason:    "ClusterStays",
		appliesTo: situation.needsItsController,
		detect:    detectStayingCluster,
		isDue:     afterLag,
	}
}

func detectStayingCluster(a *analysis, o *object) []finding {
	cluster := a.livingCluster(o)
	if cluster == nil || cluster.Paused || !a.isInfraClusterOrControlPlane(o) {
		return nil
	}
	staying := slices.DeleteFunc(append(a.machines(o), a.pools(o)...), func(other *object) bool {
		// A control plane deletes its own Machines.
		return other.Deleting || (other.InControlPlane && a.isControlPlane(o))
	})
	if len(staying) == 0 {
		return nil
	}
	message := fmt.Sprintf("it has been deleted without its Cluster, and so nothing deletes %s, which needs it",
		staying[0])
	keep := advice("To keep the workloads, back up etcd and move them to another cluster. Delete no Machine meanwhile.",
		"a deletion cannot be taken back. Once the Machines have gone, "+o.String()+" is destroyed.")
	finish := step{
		danger:  lastResort,
		action:  "As a last resort, if the whole cluster is meant to go, delete " + cluster.String() + ".",
		risk:    "every machine is destroyed, with etcd and all local disks.",
		command: a.kubectl.on(cluster, "delete", "--wait=false"),
	}
	return blame(o, message, keep, finish)
}
