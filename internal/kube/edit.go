package kube

import (
	"context"
	"fmt"
	"strings"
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

// WebhookUnreachable holds for the error of a write that a webhook had to see, and could not.
func WebhookUnreachable(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed calling webhook")
}

// RetryPastWebhooks repeats a write while a webhook cannot be reached: a Service follows its pod by a
// moment, and a killed manager takes some to come back.
func RetryPastWebhooks(ctx context.Context, write func() error) error {
	worthRetrying := func(err error) bool { return ctx.Err() == nil && WebhookUnreachable(err) }
	return retry.OnError(wait.Backoff{Steps: 30, Duration: time.Second}, worthRetrying, write)
}
