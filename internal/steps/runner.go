package steps

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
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
	// AwaitRecorded blocks until the state has some objects.
	AwaitRecorded(ctx context.Context, uids []string) error

	// CatchUp returns once the record has all that was written in the scenario's namespace until now.
	CatchUp(ctx context.Context) error

	// MakeWayForManifest sees out the clusters that have been deleted, if the template was created before.
	MakeWayForManifest(ctx context.Context) error
	// CreateManifest creates those of the template's objects that are not there, and returns them.
	CreateManifest(ctx context.Context) ([]*unstructured.Unstructured, error)
	// Add creates an object in the management cluster that is the user's, and so no cluster's to remove.
	Add(ctx context.Context, o *unstructured.Unstructured) error
	// Delete deletes a target's objects, which are the scenario's own, and returns once the record shows it.
	Delete(ctx context.Context, target chaos.Role, objects []*unstructured.Unstructured, foreground bool) error
	// Find returns the query for a target, in the cluster and the namespace that a step gives.
	Find(ctx context.Context, step chaos.Step, target chaos.Role) (kube.Query, error)
	// Variable returns "" for one that is not set.
	Variable(name string) string
	// HideSecrets keeps the data of the Secrets among some objects out of the record.
	HideSecrets(objects []*unstructured.Unstructured)
	// Concealed returns copies of some objects without their credentials.
	Concealed(objects []*unstructured.Unstructured) []*unstructured.Unstructured

	// Continue does the rest of an operation beside the later steps, in place of that of any earlier one.
	Continue(rest func(context.Context) error)
	// Move starts a move, and AwaitMove waits for the end of any that is under way.
	Move(ctx context.Context) error
	AwaitMove(ctx context.Context) error
	// UntilMoved returns a context that ends when the clusters next change their management cluster.
	UntilMoved(ctx context.Context) (context.Context, context.CancelFunc)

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
