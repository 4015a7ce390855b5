package steps

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// A change edits an object in place.
type change = func(*unstructured.Unstructured) error

// edit changes an object in the management cluster, and reports whether that made any difference.
func edit(ctx context.Context, r Runner, o *unstructured.Unstructured, apply change) (changed bool, err error) {
	var edited *unstructured.Unstructured
	err = kube.RetryPastWebhooks(ctx, func() error {
		return kube.Edit(ctx, r.Management(), o, func(current *unstructured.Unstructured) error {
			before := current.DeepCopy()
			err := apply(current)
			changed = !reflect.DeepEqual(before, current)
			edited = current // The server's reply is read into it.
			return err
		})
	})
	if err != nil || !changed {
		return false, err
	}
	return true, awaitGeneration(ctx, r, edited)
}

func setField[T int64 | string](value T, path ...string) change {
	return func(o *unstructured.Unstructured) error { return unstructured.SetNestedField(o.Object, value, path...) }
}
