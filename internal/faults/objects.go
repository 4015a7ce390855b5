package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// pollEvery is for proofs that no watch can show.
const pollEvery = 200 * time.Millisecond

// An edit changes an object in place.
type edit = func(*unstructured.Unstructured) error

// present returns the objects in a role. A fault with nothing to act on has failed.
func present(t chaos.Target, role chaos.Role) ([]*unstructured.Unstructured, error) {
	objects := t.Objects(role)
	if len(objects) == 0 {
		return nil, fmt.Errorf("there is no %s", role)
	}
	return objects, nil
}

// editAll changes objects in the management cluster. One that has gone is no error.
func editAll(ctx context.Context, t chaos.Target, objects []*unstructured.Unstructured, change edit) error {
	var errs []error
	for _, o := range objects {
		errs = append(errs, kube.Edit(ctx, t.Management(), o, change))
	}
	return errors.Join(errs...)
}

// awaitAll waits until a role has objects and they all satisfy ok. what completes "waiting for every ROLE to".
func awaitAll(
	ctx context.Context, t chaos.Target, role chaos.Role, what string, ok func(*unstructured.Unstructured) bool,
) error {
	err := t.Await(ctx, func() bool {
		objects := t.Objects(role)
		for _, o := range objects {
			if !ok(o) {
				return false
			}
		}
		return len(objects) > 0
	})
	if err != nil {
		return fmt.Errorf("waiting for every %s to %s: %w", role, what, err)
	}
	return nil
}

// isV1beta1 tells the two contracts apart, since they write the same settings differently.
func isV1beta1(o *unstructured.Unstructured) bool {
	return o.GroupVersionKind().Version == "v1beta1"
}
