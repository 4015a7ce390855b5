package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// ErrAborted is the cause of a context that ended because the whole management
// cluster is dead or about to be stopped, which makes clean-up pointless.
var ErrAborted = errors.New("the run was cut short")

var errInUse = errors.New("other clusters of Capsize's may use it")

// A Cleanup says how far clean-up got.
type Cleanup struct {
	// Notes lists what had to be forced, or could not be removed.
	Notes []string
	// Removed means that the clusters have gone, and Complete that so has all else that the job made.
	Removed, Complete bool
}

// cleanUp comes after the record has closed, and goes on after an interruption.
func (r *run) cleanUp(ctx context.Context) Cleanup {
	var cleanup Cleanup
	if errors.Is(context.Cause(ctx), ErrAborted) {
		return cleanup
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.liftAll(ctx); err != nil {
		cleanup.Notes = append(cleanup.Notes, err.Error())
	}
	if err := r.removeEmptyNamespace(ctx); err != nil {
		cleanup.Notes = append(cleanup.Notes, err.Error())
	}
	if err := r.endOperations(ctx); err != nil {
		// Deleting either of two copies could destroy machines that the other still owns.
		cleanup.Notes = append(cleanup.Notes, r.redactor.Text(err.Error()))
		return cleanup
	}
	notes, namespaceDeleted := r.removeClusters(ctx)
	cleanup.Notes = append(cleanup.Notes, notes...)
	if err := r.removeOtherNamespace(ctx); err != nil {
		cleanup.Notes = append(cleanup.Notes, err.Error())
	}
	if namespaceDeleted {
		err := r.removeOutside(ctx)
		if err != nil {
			cleanup.Notes = append(cleanup.Notes, err.Error())
		}
		claimNotes, settled := r.settleClaims(ctx)
		cleanup.Notes = append(cleanup.Notes, claimNotes...)
		cleanup.Removed = err == nil || errors.Is(err, errInUse)
		cleanup.Complete = err == nil && settled && len(r.notUndone) == 0
	}
	for i, note := range cleanup.Notes {
		cleanup.Notes[i] = r.redactor.Text(note)
	}
	return cleanup
}

func (r *run) removeClusters(ctx context.Context) (notes []string, namespaceDeleted bool) {
	if r.Holds(namespaceGone) {
		return nil, true
	}
	if r.Keep {
		return []string{"kept the namespace " + r.Namespace}, false
	}
	// Deleting the namespace around a live cluster is one of the ways to strand its machines.
	if !r.hung {
		if err := r.deleteClusters(ctx); err != nil {
			notes = append(notes, err.Error())
			r.hung = true
		}
	}
	if r.hung && !r.MayForce {
		return append(notes, r.leftInPlace()), false
	}
	notes = append(notes, r.removeNamespace(ctx)...)
	if r.MayForce {
		notes = append(notes, r.purge(ctx)...)
	}
	return notes, true
}

func (r *run) removeNamespace(ctx context.Context) (notes []string) {
	waiting, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}}
	if err := r.Management().Delete(waiting, namespace); client.IgnoreNotFound(err) != nil {
		return []string{fmt.Sprintf("deleting the namespace %s: %v", r.Namespace, err)}
	}
	if !r.hung {
		// With no journal the management cluster is about to go, and takes the namespace along.
		if r.Journal == nil {
			return nil
		}
		// What outlasts its cluster can still hold the namespace.
		err := r.Await(waiting, func() bool { return len(r.Objects(chaos.Namespace)) == 0 })
		if err == nil {
			return nil
		}
	}
	if !r.MayForce {
		return []string{r.leftInPlace()}
	}
	return r.forceOut(ctx)
}

func (r *run) leftInPlace() string {
	return "left in place, since stripping finalizers would strand real machines: " + r.describeHeld()
}

// removeOutside removes what the template made outside the namespace. On a cluster that outlives
// the run, it first sees the namespace go.
func (r *run) removeOutside(ctx context.Context) error {
	if r.Journal == nil && len(r.outside) == 0 {
		return nil
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	othersRemain, err := r.awaitNamespaceUnlisted(ctx)
	if err != nil {
		return err
	}
	for _, added := range r.added {
		if err := added.remove(ctx); err != nil {
			return err
		}
	}
	for _, ref := range r.outside {
		if err := r.removeOutsideObject(ctx, ref, othersRemain); err != nil {
			return err
		}
	}
	return nil
}

// awaitNamespaceUnlisted also reports whether other namespaces of Capsize's remain.
func (r *run) awaitNamespaceUnlisted(ctx context.Context) (othersRemain bool, err error) {
	var owned corev1.NamespaceList
	isOurs := func(namespace corev1.Namespace) bool {
		return namespace.Name == r.Namespace || namespace.Name == r.emptyNamespace().Name
	}
	err = kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		if err := r.Client.List(ctx, &owned, client.HasLabels{kube.OwnedLabel}); err != nil {
			return err
		}
		if slices.ContainsFunc(owned.Items, isOurs) {
			return errors.New("the namespace " + r.Namespace + " is still there")
		}
		return nil
	})
	return len(owned.Items) > 0, err
}

func (r *run) removeOutsideObject(ctx context.Context, ref journal.Object, othersRemain bool) error {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(ref.APIVersion)
	o.SetKind(ref.Kind)
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, o)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s %s: %w", ref.Kind, ref.Name, err)
	}
	if o.GetLabels()[kube.OwnedLabel] != r.Namespace {
		return nil // It has gone, or someone else made it.
	}
	// An object with a fixed name, such as an identity, is shared by all who find it there.
	if othersRemain && !strings.Contains(ref.Name, r.Token) {
		return fmt.Errorf("left %s for `capsize clean`, since %w", kube.Name(o), errInUse)
	}
	err = r.Client.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s %s: %w", ref.Kind, ref.Name, err)
	}
	return nil
}

// An addedObject is outside the namespace. Unlike one of the template's, no other cluster can need it.
type addedObject struct {
	site   *Env
	object *unstructured.Unstructured
}

func (a addedObject) remove(ctx context.Context) error {
	err := a.site.Client.Delete(ctx, a.object, client.Preconditions{UID: new(a.object.GetUID())})
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", kube.Name(a.object), err)
	}
	return nil
}
