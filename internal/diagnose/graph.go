// Package diagnose finds what keeps an object from going, by rules about the
// Cluster API contract and not about any scenario. It is pure: it reads a scene.
package diagnose

import (
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

type object = timeline.Observed

// A world is a scene with indexes, so that no question scans it.
type world struct {
	*timeline.Scene
	byUID  map[string]*object
	byName map[name]*object
	// These hold only what is present: by owner's UID, by namespace and cluster, and by namespace.
	owned       map[string][]*object
	inCluster   map[name][]*object
	inNamespace map[string][]*object
}

type name struct{ namespace, group, kind, name string }

func nameOf(namespace string, ref timeline.Ref) name {
	return name{namespace, ref.Group, ref.Kind, ref.Name}
}

func clusterName(o *object) name { return name{o.Namespace, kube.CoreGroup, "Cluster", o.Cluster} }

func newWorld(scene *timeline.Scene) *world {
	w := &world{Scene: scene, byUID: map[string]*object{}, byName: map[name]*object{}, owned: map[string][]*object{}, inCluster: map[name][]*object{}, inNamespace: map[string][]*object{}}
	for i := range scene.Objects {
		o := &scene.Objects[i]
		w.byUID[o.UID], w.byName[nameOf(o.Namespace, o.Ref)] = o, o
		if o.Gone {
			continue
		}
		for _, owner := range o.Owners {
			w.owned[owner.UID] = append(w.owned[owner.UID], o)
		}
		w.inCluster[clusterName(o)], w.inNamespace[o.Namespace] = append(w.inCluster[clusterName(o)], o), append(w.inNamespace[o.Namespace], o)
	}
	return w
}

func qualified(ref timeline.Ref) string { return ref.Kind + "." + ref.Group }

// gone holds for an object that was seen to go, or that is not in a listing which would have it.
func (w *world) gone(found *object, ref timeline.Ref) bool {
	if found != nil {
		return found.Gone
	}
	return ref.Name != "" && slices.Contains(w.Listed, qualified(ref))
}

func (w *world) resolve(o *object, ref timeline.Ref) *object {
	return w.byName[nameOf(o.Namespace, ref)]
}

func (w *world) clusterOf(o *object) *object { return w.byName[clusterName(o)] }

// dependents returns what an object owns or refers to, which must go before it does.
func (w *world) dependents(o *object) []*object {
	all := slices.Clone(w.owned[o.UID])
	for _, ref := range []timeline.Ref{o.Infrastructure, o.ControlPlane} {
		if other := w.resolve(o, ref); other != nil && !other.Gone && !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	return slices.DeleteFunc(all, func(other *object) bool { return other == o })
}

// waitsFor returns the objects that are being deleted and that an object outlasts: first its dependents, then those that only share its cluster or namespace.
func (w *world) waitsFor(o *object) (direct, loose []*object) {
	cluster := w.clusterOf(o)
	switch {
	case o.Kind == "Namespace":
		loose = slices.Clone(w.inNamespace[o.Name])
	case o.Is("Cluster"):
		loose = slices.Clone(w.inCluster[clusterName(o)])
	case cluster != nil && (w.resolve(o, cluster.Infrastructure) == o || w.resolve(o, cluster.ControlPlane) == o):
		loose = slices.DeleteFunc(slices.Clone(w.inCluster[clusterName(o)]), func(other *object) bool { return !other.Is("Machine") })
	}
	idle := func(other *object) bool { return other == o || !other.Deleting }
	return slices.DeleteFunc(w.dependents(o), idle), slices.DeleteFunc(loose, idle)
}

func (w *world) paused(o *object) (by []*object) {
	for _, holder := range []*object{o, w.clusterOf(o)} {
		if holder != nil && holder.Paused && !slices.Contains(by, holder) {
			by = append(by, holder)
		}
	}
	return by
}

// unknownKinds maps the fields of an object's references to those whose kinds have no CRD.
func (w *world) unknownKinds(o *object) map[string]timeline.Ref {
	refs := map[string]timeline.Ref{"infrastructureRef": o.Infrastructure, "controlPlaneRef": o.ControlPlane}
	maps.DeleteFunc(refs, func(_ string, ref timeline.Ref) bool {
		return ref.Kind == "" || slices.Contains(w.Kinds, qualified(ref))
	})
	return refs
}

// goneOwner returns the index of an owner that has gone, or -1.
func (w *world) goneOwner(o *object) int {
	return slices.IndexFunc(o.Owners, func(ref timeline.Ref) bool { return w.gone(w.byUID[ref.UID], ref) })
}

func (w *world) clusterGone(o *object) bool {
	return w.gone(w.clusterOf(o), timeline.Ref{Group: kube.CoreGroup, Kind: "Cluster", Name: o.Cluster})
}

// infraMachines returns those of an object's cluster.
func (w *world) infraMachines(o *object) (all []*object) {
	for _, m := range w.inCluster[clusterName(o)] {
		if infra := w.resolve(m, m.Infrastructure); m.Is("Machine") && infra != nil && !infra.Gone {
			all = append(all, infra)
		}
	}
	return all
}

// lostInfraCluster holds for an infrastructure machine whose infrastructure cluster has gone.
func (w *world) lostInfraCluster(o *object) bool {
	cluster := w.clusterOf(o)
	return cluster != nil && w.gone(w.resolve(o, cluster.Infrastructure), cluster.Infrastructure) && slices.Contains(w.infraMachines(o), o)
}
