package leakscan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Snapshot is every object at one moment. It holds Secret data and is never saved.
type Snapshot []*unstructured.Unstructured

// IsDefaultObject holds for what Kubernetes puts in every namespace.
func IsDefaultObject(o *unstructured.Unstructured) bool {
	switch o.GetKind() {
	case "ServiceAccount":
		return o.GetName() == "default"
	case "ConfigMap":
		return o.GetName() == "kube-root-ca.crt"
	}
	return false
}

// Leftovers finds what belongs to a run's clusters: objects by their namespace, name, labels or owners,
// and entries in other objects by their key or value.
func (s Snapshot) Leftovers(marks Marks, ownNamespace string) []timeline.Leftover {
	m := newMatcher(marks)
	var leftovers []timeline.Leftover
	for _, o := range s {
		if comesWithNamespace(o, ownNamespace) {
			continue
		}
		if m.owns(o) {
			if !IsDefaultObject(o) {
				leftovers = append(leftovers, newLeftover(o, nil))
			}
			continue
		}
		if keys := m.markedKeys(entries(o)); len(keys) > 0 {
			leftovers = append(leftovers, newLeftover(o, keys))
		}
	}
	return leftovers
}

// comesWithNamespace holds for a namespace itself, and for its default objects.
func comesWithNamespace(o *unstructured.Unstructured, namespace string) bool {
	if o.GetKind() == "Namespace" {
		return o.GetName() == namespace
	}
	return IsDefaultObject(o) && o.GetNamespace() == namespace
}

// Clusters returns Cluster API's Clusters.
func (s Snapshot) Clusters() Snapshot {
	var clusters Snapshot
	for _, o := range s {
		if o.GetKind() == "Cluster" && o.GroupVersionKind().Group == kube.CoreGroup {
			clusters = append(clusters, o)
		}
	}
	return clusters
}

// Controllers returns the field managers that write the status of some kind of Cluster API's or a provider's.
func (s Snapshot) Controllers() map[string]bool {
	controllers := map[string]bool{}
	for _, o := range s {
		if !strings.HasSuffix(o.GroupVersionKind().Group, kube.CoreGroup) {
			continue
		}
		for _, f := range o.GetManagedFields() {
			if f.Subresource == "status" {
				controllers[f.Manager] = true
			}
		}
	}
	return controllers
}

// WithoutOtherClusters leaves out the Clusters with any other name, and what is theirs by label or by owner.
func (s Snapshot) WithoutOtherClusters(name string) Snapshot {
	others := s.ofOtherClusters(name)
	m := newMatcher(Marks{Token: name})
	kept := make(Snapshot, 0, len(s))
	for _, o := range s {
		// A shared object may belong to another cluster and still hold this one's entries.
		// So only one that would be taken for this cluster's as a whole is left out.
		if others[o.GetUID()] && m.owns(o) && !strings.Contains(o.GetName(), name) {
			continue
		}
		kept = append(kept, o)
	}
	return kept
}

// ofOtherClusters returns the UIDs of what belongs to a cluster with any other name.
func (s Snapshot) ofOtherClusters(name string) map[types.UID]bool {
	others := map[types.UID]bool{}
	// An object may come before its owner, so the passes go on until one adds nothing.
	for {
		known := len(others)
		for _, o := range s {
			if namesOtherCluster(o, name) || hasOwnerIn(o, others) {
				others[o.GetUID()] = true
			}
		}
		if len(others) == known {
			return others
		}
	}
}

func namesOtherCluster(o *unstructured.Unstructured, name string) bool {
	if o.GetKind() == "Cluster" && o.GetName() != name {
		return true
	}
	label := o.GetLabels()[kube.ClusterNameLabel]
	return label != "" && label != name
}

func hasOwnerIn(o *unstructured.Unstructured, uids map[types.UID]bool) bool {
	for _, owner := range o.GetOwnerReferences() {
		if uids[owner.UID] {
			return true
		}
	}
	return false
}

func (s Snapshot) byUID() map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, o := range s {
		objects[string(o.GetUID())] = o
	}
	return objects
}

// newLeftover describes some entries of an object or, with no keys, all of it.
func newLeftover(o *unstructured.Unstructured, keys []string) timeline.Leftover {
	leftover := timeline.Leftover{
		Group:     o.GroupVersionKind().Group,
		Kind:      o.GetKind(),
		Namespace: o.GetNamespace(),
		Name:      o.GetName(),
		UID:       string(o.GetUID()),
		Deleting:  o.GetDeletionTimestamp() != nil,
		Keys:      keys,
		By:        fieldManagers(o),
	}
	for _, owner := range o.GetOwnerReferences() {
		leftover.Owners = append(leftover.Owners, string(owner.UID))
	}
	return leftover
}

func fieldManagers(o *unstructured.Unstructured) []string {
	var names []string
	for _, f := range o.GetManagedFields() {
		names = append(names, f.Manager)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
