package kube

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Edit changes the current version of an object. One that is gone is left alone.
func Edit(
	ctx context.Context, c client.Client, o *unstructured.Unstructured, change func(*unstructured.Unstructured) error,
) error {
	backoff := wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.3}
	err := retry.RetryOnConflict(backoff, func() error {
		current := &unstructured.Unstructured{}
		current.SetGroupVersionKind(o.GroupVersionKind())
		if err := c.Get(ctx, client.ObjectKeyFromObject(o), current); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(current.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if err := change(current); err != nil {
			return err
		}
		return c.Patch(ctx, current, patch)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("changing %s: %w", Name(o), err)
	}
	return nil
}

// StripFinalizers is a change for Edit.
func StripFinalizers(o *unstructured.Unstructured) error {
	o.SetFinalizers(nil)
	return nil
}
