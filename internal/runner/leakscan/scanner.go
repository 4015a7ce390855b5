// Package leakscan searches a whole management cluster for leftovers, with no rule for any kind.
package leakscan

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const concurrentLists = 4

// A Scanner lists everything.
type Scanner struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Kinds    []kube.Kind
}

// Scan lists every kind. One that cannot be listed is an error, since a leftover could hide there.
func (s Scanner) Scan(ctx context.Context) (Snapshot, error) {
	lists := make([][]*unstructured.Unstructured, len(s.Kinds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for i, kind := range s.Kinds {
		// Events expire by themselves.
		if kind.Name == "Event" {
			continue
		}
		group.Go(func() error {
			objects, err := s.list(ctx, kind)
			if err != nil {
				return fmt.Errorf("listing %s: %w", kind.Resource.GroupResource(), err)
			}
			lists[i] = objects
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

func (s Scanner) list(ctx context.Context, kind kube.Kind) ([]*unstructured.Unstructured, error) {
	// Schemas are megabytes that no cluster writes to.
	if kind.Name == "CustomResourceDefinition" {
		return kube.ListMetadata(ctx, s.Metadata, kind, "")
	}
	list, err := s.Dynamic.Resource(kind.Resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, nil
}
