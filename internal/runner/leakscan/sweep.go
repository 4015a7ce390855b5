// Package leakscan searches a whole management cluster for leftovers, with no rule for any kind.
package leakscan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Scanner lists everything.
type Scanner struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Kinds    []kube.Kind
}

// A Snapshot is every object at one moment. It holds Secret data and is never saved.
type Snapshot []*unstructured.Unstructured

// Scan lists every kind. One that cannot be listed is an error, since a leftover could hide there.
func (s Scanner) Scan(ctx context.Context) (Snapshot, error) {
	lists := make([][]*unstructured.Unstructured, len(s.Kinds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, kind := range s.Kinds {
		// Events expire by themselves.
		if kind.Name == "Event" {
			continue
		}
		group.Go(func() (err error) {
			if lists[i], err = s.list(ctx, kind); err != nil {
				return fmt.Errorf("listing %s: %w", kind.Resource.GroupResource(), err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

func (s Scanner) list(ctx context.Context, kind kube.Kind) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	// Schemas are megabytes that no cluster writes to.
	if kind.Name == "CustomResourceDefinition" {
		return kube.ListMetadata(ctx, s.Metadata, kind, "")
	}
	list, err := s.Dynamic.Resource(kind.Resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, nil
}

// IsDefaultObject holds for what Kubernetes puts in every namespace.
func IsDefaultObject(o *unstructured.Unstructured) bool {
	return o.GetKind() == "ServiceAccount" && o.GetName() == "default" || o.GetKind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt"
}

// Leftovers finds what belongs to a run's clusters: objects by their namespace, name, labels or owners,
// and entries in other objects by their key or value.
func (s Snapshot) Leftovers(marks Marks, ownNamespace string) []timeline.Leftover {
	m := newMatcher(marks)
	var traces []timeline.Leftover
	for _, o := range s {
		switch {
		case o.GetKind() == "Namespace" && o.GetName() == ownNamespace:
		case IsDefaultObject(o) && o.GetNamespace() == ownNamespace:
		case m.owns(o):
			if !IsDefaultObject(o) {
				traces = append(traces, trace(o, nil))
			}
		default:
			if keys := entries(o).keys(m.inEntry); len(keys) > 0 {
				traces = append(traces, trace(o, keys))
			}
		}
	}
	return traces
}

// Clusters returns the Clusters.
func (s Snapshot) Clusters() Snapshot {
	return slices.DeleteFunc(slices.Clone(s), func(o *unstructured.Unstructured) bool {
		return o.GetKind() != "Cluster" || o.GroupVersionKind().Group != kube.CoreGroup
	})
}

// Controllers returns the field managers that write the status of some kind of Cluster API's or a provider's.
func (s Snapshot) Controllers() map[string]bool {
	controllers := map[string]bool{}
	for _, o := range s {
		for _, f := range o.GetManagedFields() {
			if f.Subresource == "status" && strings.HasSuffix(o.GroupVersionKind().Group, kube.CoreGroup) {
				controllers[f.Manager] = true
			}
		}
	}
	return controllers
}

// WithoutOtherClusters leaves out the Clusters with any other name, and what is theirs by label or by owner.
func (s Snapshot) WithoutOtherClusters(name string) Snapshot {
	others := map[types.UID]bool{}
	for known := -1; known != len(others); {
		known = len(others)
		for _, o := range s {
			label := o.GetLabels()[kube.ClusterNameLabel]
			if o.GetKind() == "Cluster" && o.GetName() != name || label != "" && label != name ||
				slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return others[owner.UID] }) {
				others[o.GetUID()] = true
			}
		}
	}
	// A shared object may belong to another cluster and still hold this one's entries.
	m := newMatcher(Marks{Token: name})
	return slices.DeleteFunc(slices.Clone(s), func(o *unstructured.Unstructured) bool {
		return others[o.GetUID()] && m.owns(o) && !strings.Contains(o.GetName(), name)
	})
}

func trace(o *unstructured.Unstructured, keys []string) timeline.Leftover {
	t := timeline.Leftover{Group: o.GroupVersionKind().Group, Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(),
		UID: string(o.GetUID()), Deleting: o.GetDeletionTimestamp() != nil, Keys: keys, By: writers(o)}
	for _, owner := range o.GetOwnerReferences() {
		t.Owners = append(t.Owners, string(owner.UID))
	}
	return t
}

// writers returns the field managers of an object.
func writers(o *unstructured.Unstructured) (names []string) {
	for _, f := range o.GetManagedFields() {
		names = append(names, f.Manager)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
