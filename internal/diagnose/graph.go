package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

type object = timeline.Observed

// A graph is a snapshot with indexes, so that no look-up scans it.
type graph struct {
	*timeline.Snapshot
	byUID map[string]*object
	byKey map[objectKey]*object

	// These hold only what is present: by owner's UID, by the key of its Cluster, and by namespace.
	owned       map[string][]*object
	inCluster   map[objectKey][]*object
	inNamespace map[string][]*object
	// referrer maps an infrastructure object, a control plane or a bootstrap config to its Cluster or Machine.
	referrer map[*object]*object

	// These keep answers that many objects ask for.
	busy  map[*object]bool
	usual map[usualKey]time.Duration
}

type objectKey struct{ namespace, group, kind, name string }

func keyOf(namespace string, ref timeline.Ref) objectKey {
	return objectKey{namespace: namespace, group: ref.Group, kind: ref.Kind, name: ref.Name}
}

func clusterRef(o *object) timeline.Ref {
	return timeline.Ref{Group: kube.CoreGroup, Kind: "Cluster", Name: o.Cluster}
}

func clusterKey(o *object) objectKey { return keyOf(o.Namespace, clusterRef(o)) }

// qualified returns Kind.group, by which a snapshot lists kinds.
func qualified(ref timeline.Ref) string { return ref.Kind + "." + ref.Group }

func newGraph(snapshot *timeline.Snapshot) *graph {
	g := &graph{
		Snapshot:    snapshot,
		byUID:       map[string]*object{},
		byKey:       map[objectKey]*object{},
		owned:       map[string][]*object{},
		inCluster:   map[objectKey][]*object{},
		inNamespace: map[string][]*object{},
		referrer:    map[*object]*object{},
		busy:        map[*object]bool{},
		usual:       map[usualKey]time.Duration{},
	}
	for i := range snapshot.Objects {
		o := &snapshot.Objects[i]
		g.byUID[o.UID] = o
		g.byKey[keyOf(o.Namespace, o.Ref)] = o
		if o.Gone {
			continue
		}
		for _, owner := range o.Owners {
			g.owned[owner.UID] = append(g.owned[owner.UID], o)
		}
		cluster := clusterKey(o)
		g.inCluster[cluster] = append(g.inCluster[cluster], o)
		g.inNamespace[o.Namespace] = append(g.inNamespace[o.Namespace], o)
	}
	for i := range snapshot.Objects {
		o := &snapshot.Objects[i]
		if o.Group != kube.CoreGroup || o.Gone {
			continue
		}
		for _, part := range g.findAll(o, o.Infrastructure, o.ControlPlane, o.Bootstrap) {
			g.referrer[part] = o
		}
	}
	return g
}

// present returns the objects with some UIDs, less those that have gone.
func (g *graph) present(uids []string) []*object {
	var objects []*object
	for _, uid := range uids {
		if o := g.byUID[uid]; o != nil && !o.Gone {
			objects = append(objects, o)
		}
	}
	return objects
}

// described returns the present object that kube.Describe names so, or nil.
func (g *graph) described(description string) *object {
	for i := range g.Objects {
		if o := &g.Objects[i]; !o.Gone && o.String() == description {
			return o
		}
	}
	return nil
}

// resolve follows a reference within an object's namespace. It returns nil if nothing is there.
func (g *graph) resolve(o *object, ref timeline.Ref) *object { return g.byKey[keyOf(o.Namespace, ref)] }

// find is resolve for an object that has not gone.
func (g *graph) find(o *object, ref timeline.Ref) *object {
	if found := g.resolve(o, ref); found != nil && !found.Gone {
		return found
	}
	return nil
}

func (g *graph) findAll(o *object, refs ...timeline.Ref) []*object {
	var all []*object
	for _, ref := range refs {
		if found := g.find(o, ref); found != nil {
			all = append(all, found)
		}
	}
	return all
}

func (g *graph) clusterOf(o *object) *object { return g.byKey[clusterKey(o)] }

// firstOwner returns nil if an object has no owner, or if that is not in the snapshot.
func (g *graph) firstOwner(o *object) *object {
	if len(o.Owners) == 0 {
		return nil
	}
	return g.byUID[o.Owners[0].UID]
}

// isGone holds for an object that was seen to go, or that is not in a listing which would have it.
func (g *graph) isGone(found *object, ref timeline.Ref) bool {
	if found != nil {
		return found.Gone
	}
	return ref.Name != "" && slices.Contains(g.Listed, qualified(ref))
}

func goneMessage(what string, ref timeline.Ref) string {
	return fmt.Sprintf("its %s, %s %s, is gone", what, ref.Kind, ref.Name)
}

// dependents returns what an object owns or refers to, which must go before it does.
func (g *graph) dependents(o *object) []*object {
	var all []*object
	for _, other := range g.owned[o.UID] {
		if other != o {
			all = append(all, other)
		}
	}
	for _, ref := range []timeline.Ref{o.Infrastructure, o.ControlPlane} {
		other := g.resolve(o, ref)
		if other == nil || other == o || other.Gone {
			continue
		}
		if !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	return all
}

// undeleted returns the dependents that an object's controller has yet to delete.
func (g *graph) undeleted(o *object) []*object {
	var undeleted []*object
	for _, dependent := range g.dependents(o) {
		if !dependent.Deleting {
			undeleted = append(undeleted, dependent)
		}
	}
	return undeleted
}

// waitsFor returns the objects that are being deleted and that an object outlasts, its dependents first.
func (g *graph) waitsFor(o *object) []*object {
	return append(g.waitsForDirectly(o), g.waitsForIndirectly(o)...)
}

func (g *graph) isWaiting(o *object) bool { return len(g.waitsFor(o)) > 0 }

func (g *graph) waitsForDirectly(o *object) []*object { return othersDeleting(o, g.dependents(o)) }

// waitsForIndirectly returns what an object outlasts because it shares its cluster or namespace.
func (g *graph) waitsForIndirectly(o *object) []*object {
	switch {
	case o.Kind == "Namespace":
		return othersDeleting(o, g.inNamespace[o.Name])
	case o.Is("Cluster"):
		return othersDeleting(o, g.inCluster[clusterKey(o)])
	case g.isInfraClusterOrControlPlane(o):
		return othersDeleting(o, g.machines(o))
	}
	return nil
}

func othersDeleting(o *object, candidates []*object) []*object {
	var deleting []*object
	for _, other := range candidates {
		if other != o && other.Deleting {
			deleting = append(deleting, other)
		}
	}
	return deleting
}

func (g *graph) isInfraClusterOrControlPlane(o *object) bool {
	cluster := g.clusterOf(o)
	if cluster == nil {
		return false
	}
	return g.resolve(o, cluster.Infrastructure) == o || g.resolve(o, cluster.ControlPlane) == o
}

// machines returns those of an object's cluster.
func (g *graph) machines(o *object) []*object {
	var machines []*object
	for _, other := range g.inCluster[clusterKey(o)] {
		if other.Is("Machine") {
			machines = append(machines, other)
		}
	}
	return machines
}

// infraMachines returns those of an object's cluster.
func (g *graph) infraMachines(o *object) []*object {
	var all []*object
	for _, machine := range g.machines(o) {
		if infra := g.resolve(machine, machine.Infrastructure); infra != nil && !infra.Gone {
			all = append(all, infra)
		}
	}
	return all
}

func (g *graph) isInfraMachine(o *object) bool { return slices.Contains(g.infraMachines(o), o) }

// sortByDepth puts the objects that wait for others first.
func (g *graph) sortByDepth(objects []*object) {
	slices.SortStableFunc(objects, func(a, b *object) int { return cmp.Compare(g.depth(a), g.depth(b)) })
}

func (g *graph) depth(o *object) int {
	const deepest = 10 // Owners can form a cycle.
	if o.Kind == "Namespace" {
		return -2
	}
	if o.Is("Cluster") {
		return -1
	}
	depth := 0
	for o != nil && len(o.Owners) > 0 && depth < deepest {
		o = g.firstOwner(o)
		depth++
	}
	return depth
}
