// Package leakscan searches a whole management cluster for leftovers, with no rule for any kind.
package leakscan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const concurrentLists = 4

// A Scanner lists everything.
type Scanner struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Kinds    []kube.Kind
	// Namespace, if set, is the only one to look in.
	Namespace string
	// Earlier holds objects to use again if they have not changed, so that memory holds each only once.
	Earlier Snapshot
}

// Scan lists every kind, a page at a time. It returns those that it may not list, which the caller must
// report, since a leftover could hide there. Any other failure is an error.
func (s Scanner) Scan(ctx context.Context) (objects Snapshot, forbidden []kube.Kind, err error) {
	earlier := s.Earlier.Versions()
	lists := make([][]*unstructured.Unstructured, len(s.Kinds))
	isForbidden := make([]bool, len(s.Kinds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for i, kind := range s.Kinds {
		// Events expire by themselves.
		if kind.Name == "Event" {
			continue
		}
		group.Go(func() error {
			listed, err := s.list(ctx, kind, earlier)
			isForbidden[i] = apierrors.IsForbidden(err)
			if err != nil && !isForbidden[i] {
				return fmt.Errorf("listing %s: %w", kind.Resource.GroupResource(), err)
			}
			lists[i] = listed
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, kind := range s.Kinds {
		if isForbidden[i] {
			forbidden = append(forbidden, kind)
		}
	}
	return slices.Concat(lists...), forbidden, nil
}

func (s Scanner) list(ctx context.Context, kind kube.Kind, earlier Versions) ([]*unstructured.Unstructured, error) {
	// Schemas are megabytes that no cluster writes to.
	if kind.Name == "CustomResourceDefinition" {
		return kube.ListMetadata(ctx, s.Metadata, kind, "")
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.Dynamic.Resource(kind.Resource).Namespace(s.Namespace).List(ctx, options)
	})
	pages.PageBufferSize = 0
	var objects []*unstructured.Unstructured
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		o := item.(*unstructured.Unstructured) // A dynamic client lists nothing else.
		objects = append(objects, cmp.Or(earlier[versionOf(o)], o))
		return nil
	})
	return objects, err
}
