package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// watchSeconds is how long one watch may last.
const watchSeconds = 3600

// A Query picks objects of one kind in one cluster. An empty Namespace or Name means any.
type Query struct {
	Client          dynamic.Interface
	Kind            Kind
	Namespace, Name string
	Selector        labels.Selector
}

// In returns the client for the kind's objects in a namespace.
func (q Query) In(namespace string) dynamic.ResourceInterface {
	if !q.Kind.Namespaced {
		namespace = ""
	}
	return q.Client.Resource(q.Kind.Resource).Namespace(namespace)
}

// picks filters here and not on the server, since simulated API servers do not filter a watch.
func (q Query) picks(o *unstructured.Unstructured) bool {
	inNamespace := !q.Kind.Namespaced || q.Namespace == "" || o.GetNamespace() == q.Namespace
	named := q.Name == "" || o.GetName() == q.Name
	return inNamespace && named && q.Selector.Matches(labels.Set(o.GetLabels()))
}

// List returns the objects in the order of their names.
func (q Query) List(ctx context.Context) ([]*unstructured.Unstructured, error) {
	picked, _, err := q.list(ctx)
	return picked.sorted(), err
}

// Follow calls onChange with the objects as they are now, and again after each change. It returns when its
// watch ends, and with no error if nothing went wrong.
func (q Query) Follow(ctx context.Context, onChange func([]*unstructured.Unstructured)) error {
	picked, version, err := q.list(ctx)
	if err != nil {
		return err
	}
	options := metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(watchSeconds))}
	stream, err := q.In(q.Namespace).Watch(ctx, options)
	if err != nil {
		return fmt.Errorf("watching %s: %w", q.Kind.Resource.Resource, err)
	}
	defer stream.Stop()
	onChange(picked.sorted())
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return fmt.Errorf("watching %s: %w", q.Kind.Resource.Resource, apierrors.FromObject(event.Object))
		}
		o, isObject := event.Object.(*unstructured.Unstructured)
		if !isObject || event.Type == watch.Bookmark {
			continue
		}
		delete(picked, keyOf(o))
		if event.Type != watch.Deleted && q.picks(o) {
			picked.add(o, q.Kind)
		}
		onChange(picked.sorted())
	}
	return nil
}

func (q Query) list(ctx context.Context) (picked objectSet, version string, err error) {
	list, err := q.In(q.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, "", fmt.Errorf("listing %s: %w", q.Kind.Resource.Resource, err)
	}
	picked = objectSet{}
	for _, o := range list.Items {
		if q.picks(&o) {
			picked.add(&o, q.Kind)
		}
	}
	return picked, list.GetResourceVersion(), nil
}

type objectSet map[string]*unstructured.Unstructured

func keyOf(o *unstructured.Unstructured) string { return o.GetNamespace() + "/" + o.GetName() }

// add sets the object's kind, which a simulated API server may leave out. A Secret is known by it.
func (s objectSet) add(o *unstructured.Unstructured, kind Kind) {
	o.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind(kind.Name))
	s[keyOf(o)] = o
}

func (s objectSet) sorted() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, key := range slices.Sorted(maps.Keys(s)) {
		objects = append(objects, s[key])
	}
	return objects
}
