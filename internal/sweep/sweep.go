// Package sweep searches a whole management cluster for leftovers, with no rule for any kind.
package sweep

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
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

// A Sweeper lists everything.
type Sweeper struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Kinds    []kube.Kind
}

// A Snapshot is every object at one moment. It holds Secret data and is never saved.
type Snapshot []*unstructured.Unstructured

// Take lists every kind. One that cannot be listed is an error, since a leftover could hide there.
func (s Sweeper) Take(ctx context.Context) (Snapshot, error) {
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
	return slices.DeleteFunc(slices.Concat(lists...), furniture), nil
}

func (s Sweeper) list(ctx context.Context, kind kube.Kind) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	// Schemas are megabytes that no cluster writes to, and a lease changes all the time.
	if kind.Name == "CustomResourceDefinition" || kind.Name == "Lease" {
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

// furniture is what Kubernetes puts in every namespace.
func furniture(o *unstructured.Unstructured) bool {
	return o.GetKind() == "ServiceAccount" && o.GetName() == "default" || o.GetKind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt"
}

// Traces finds what belongs to the run whose names all hold token: objects by their
// namespace, name, labels or owners, and entries in other objects by their key or value.
func (s Snapshot) Traces(token, ownNamespace string) []timeline.Trace {
	var traces []timeline.Trace
	for _, o := range s {
		if o.GetKind() == "Namespace" && o.GetName() == ownNamespace {
			continue
		}
		if belongs(o, token) {
			traces = append(traces, trace(o, nil))
		} else if keys := entries(o).keys(func(key, value string) bool { return strings.Contains(key+" "+value, token) }); len(keys) > 0 {
			traces = append(traces, trace(o, keys))
		}
	}
	return traces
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
	return slices.DeleteFunc(slices.Clone(s), func(o *unstructured.Unstructured) bool {
		return others[o.GetUID()] && belongs(o, name) && !strings.Contains(o.GetName(), name)
	})
}

// Since finds the objects and entries that an earlier snapshot lacked, but for
// those of the runs whose tokens are given.
func (s Snapshot) Since(earlier Snapshot, excused []string) []timeline.Trace {
	before := map[string]*unstructured.Unstructured{}
	for _, o := range earlier {
		before[identity(o)] = o
	}
	var traces []timeline.Trace
	for _, o := range s {
		all := entries(o)
		fresh := func(key, value string) bool {
			return !slices.ContainsFunc(excused, func(token string) bool { return strings.Contains(key+" "+value, token) })
		}
		old, existed := before[identity(o)]
		if o.GetKind() == "Lease" {
			continue // A controller takes its lease a moment after it is ready.
		}
		if !existed {
			mentionsExcused := len(all.keys(fresh)) < len(all)
			if !mentionsExcused && !slices.ContainsFunc(excused, func(token string) bool { return belongs(o, token) }) {
				traces = append(traces, trace(o, nil))
			}
			continue
		}
		had := entries(old)
		if keys := all.keys(func(key, value string) bool { _, ok := had[key]; return !ok && fresh(key, value) }); len(keys) > 0 {
			traces = append(traces, trace(o, keys))
		}
	}
	return traces
}

func identity(o *unstructured.Unstructured) string {
	return o.GroupVersionKind().Group + " " + kube.Name(o)
}

func belongs(o *unstructured.Unstructured, token string) bool {
	names := []string{o.GetNamespace(), o.GetName()}
	for _, value := range o.GetLabels() {
		names = append(names, value)
	}
	for _, owner := range o.GetOwnerReferences() {
		names = append(names, owner.Name)
	}
	return strings.Contains(strings.Join(names, " "), token)
}

func trace(o *unstructured.Unstructured, keys []string) timeline.Trace {
	t := timeline.Trace{Group: o.GroupVersionKind().Group, Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(), UID: string(o.GetUID()), Deleting: o.GetDeletionTimestamp() != nil, Keys: keys}
	for _, owner := range o.GetOwnerReferences() {
		t.Owners = append(t.Owners, string(owner.UID))
	}
	return t
}

// leaves maps the path of each field in an object to its value.
type leaves map[string]string

func entries(o *unstructured.Unstructured) leaves {
	l := leaves{}
	for name, value := range o.Object {
		switch name {
		case "apiVersion", "kind", "status":
		case "metadata":
			fields, _ := value.(map[string]any)
			for _, field := range []string{"labels", "annotations", "finalizers"} {
				l.add("metadata."+field, fields[field])
			}
		case "data":
			l.add("", value) // So that a ConfigMap's keys read as they are written.
		default:
			l.add(name, value)
		}
	}
	// Each manager notes this on its CRDs a moment after it is ready, whatever clusters there are.
	delete(l, "metadata.annotations.crd-migration.cluster.x-k8s.io/observed-generation")
	if o.GetKind() == "Secret" {
		for key, value := range l {
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
				l[key] = string(decoded)
			}
		}
	}
	return l
}

func (l leaves) add(path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, field := range value {
			l.add(strings.TrimPrefix(path+"."+key, "."), field)
		}
	case []any:
		for i, item := range value {
			l.add(path+"["+strconv.Itoa(i)+"]", item)
		}
	default:
		l[path] = fmt.Sprint(value)
	}
}

func (l leaves) keys(match func(key, value string) bool) []string {
	var keys []string
	for key, value := range l {
		if match(key, value) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
