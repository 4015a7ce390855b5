package steps

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Runner is what actions need of a scenario that is being run.
type Runner interface {
	chaos.Target

	// Recorder holds the record so far, and the state that it adds up to.
	Recorder() *timeline.Recorder
	// Act records an action, and reports it as progress.
	Act(action timeline.Action)
	// Bound returns the interval with a key, and Within a context that ends after it.
	Bound(key string) time.Duration
	Within(ctx context.Context, key string) (context.Context, context.CancelFunc)
	// AwaitState blocks until the state satisfies a test.
	AwaitState(ctx context.Context, test func(*timeline.State) bool) error

	// CreateManifest creates the template's objects, and returns those that it made.
	CreateManifest(ctx context.Context) ([]*unstructured.Unstructured, error)
	// Delete deletes the objects in a role, and returns once the record shows it.
	Delete(ctx context.Context, role chaos.Role, foreground bool) error

	// Inject injects a step's fault. Unless that is armed, it also waits for its proof.
	Inject(ctx context.Context, step chaos.Step) error
	// AwaitProof waits for the oldest injection of a fault that is still unproved, and AwaitProofs for all.
	AwaitProof(ctx context.Context, fault string) error
	AwaitProofs(ctx context.Context) error
	// Lift undoes the oldest injection of a fault.
	Lift(ctx context.Context, fault string) error

	// SampleInventory records a new listing, if there is an inventory.
	SampleInventory(ctx context.Context)
	// AwaitWindow waits until a window's invariant is met or its time runs out, and records it.
	AwaitWindow(ctx context.Context, w timeline.Window) error
}

// ErrUnreached is what AwaitProof wraps when an armed fault has met nothing in time.
var ErrUnreached = errors.New("nothing triggered it")
