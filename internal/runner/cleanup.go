package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// ErrAborted is the cause of a context that ended because the whole management
// cluster is dead or about to be stopped, which makes clean-up pointless.
var ErrAborted = errors.New("the run was cut short")

// A Cleanup says how far clean-up got.
type Cleanup struct {
	// Notes lists what had to be forced, or could not be removed.
	Notes []string
	// Removed means that the clusters have gone, and Settled that so has all else that the job made.
	Removed, Complete bool
}

// cleanUp comes after the record has closed.
func (r *run) cleanUp(ctx context.Context) (c Cleanup) {
	if errors.Is(context.Cause(ctx), ErrAborted) {
		return c
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.liftAll(ctx, true); err != nil {
		c.Notes = append(c.Notes, err.Error())
	}
	notes, deleted := r.removeClusters(ctx)
	if c.Notes = append(c.Notes, notes...); deleted {
		err := r.removeOutside(ctx)
		if c.Removed, c.Complete = err == nil || errors.Is(err, errInUse), err == nil && len(r.notUndone) == 0; err != nil {
			c.Notes = append(c.Notes, err.Error())
		}
	}
	for i, note := range c.Notes {
		c.Notes[i] = r.redactor.Text(note)
	}
	return c
}

var errInUse = errors.New("other clusters of Capsize's may use it")

// removeClusters reports whether it deleted their namespace too.
func (r *run) removeClusters(ctx context.Context) (notes []string, removed bool) {
	switch {
	case r.Holds(chaos.Trigger{Role: chaos.Namespace, State: chaos.Gone}):
		return nil, true
	case r.Keep:
		return []string{"kept the namespace " + r.Namespace}, false
	}
	if !r.hung {
		// Deleting the namespace around a live cluster is one of the ways to strand its machines.
		if err := r.deleteClusters(ctx); err != nil {
			notes, r.hung = append(notes, err.Error()), true
		}
	}
	if r.hung && !r.MayForce {
		return append(notes, r.leftInPlace()), false
	}
	notes = append(notes, r.removeNamespace(ctx)...)
	if r.MayForce && r.Provider.Purge != nil {
		removed, err := r.Provider.Purge(ctx, r.ClusterNames...)
		if len(removed) > 0 {
			notes = append(notes, "forced: removed "+strings.Join(removed, ", "))
		}
		if err != nil {
			notes = append(notes, "forced clean-up failed: "+err.Error())
		}
	}
	return notes, true
}

// removeOutside removes what the template made outside the namespace. On a cluster that outlives
// the run, it first sees the namespace go.
func (r *run) removeOutside(ctx context.Context) error {
	if r.Journal == nil && len(r.outside) == 0 {
		return nil
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	var owned corev1.NamespaceList
	err := kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		err := r.Client.List(ctx, &owned, client.HasLabels{kube.OwnedLabel})
		if slices.ContainsFunc(owned.Items, func(n corev1.Namespace) bool { return n.Name == r.Namespace }) {
			return errors.New("the namespace " + r.Namespace + " is still there")
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, ref := range r.outside {
		o := &unstructured.Unstructured{}
		o.SetAPIVersion(ref.APIVersion)
		o.SetKind(ref.Kind)
		err := r.Client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, o)
		if err == nil && o.GetLabels()[kube.OwnedLabel] == r.Namespace {
			if len(owned.Items) > 0 && !strings.Contains(ref.Name, r.Token) {
				return fmt.Errorf("left %s for `capsize clean`, since %w", kube.Name(o), errInUse)
			}
			err = r.Client.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())})
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s %s: %w", ref.Kind, ref.Name, err)
		}
	}
	return nil
}

func (r *run) removeNamespace(ctx context.Context) (notes []string) {
	ctx, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	if err := r.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}}); client.IgnoreNotFound(err) != nil {
		return []string{fmt.Sprintf("deleting the namespace %s: %v", r.Namespace, err)}
	}
	// What outlasts its cluster can still hold the namespace.
	if !r.hung && (r.Journal == nil || r.recorder.Await(ctx, func() bool { return len(r.Objects(chaos.Namespace)) == 0 }) == nil) {
		return nil
	}
	if !r.MayForce {
		return []string{r.leftInPlace()}
	}
	ctx, cancel = r.Within(context.WithoutCancel(ctx), e2econfig.WaitDeleteCluster)
	defer cancel()
	var forced []string
	// Objects start to go one after another, and a controller can put a finalizer back.
	err := kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		for _, o := range r.finalized() {
			if o.GetDeletionTimestamp() == nil {
				continue
			}
			if err := kube.Edit(ctx, r.Client, o, kube.StripFinalizers); err != nil {
				return err
			}
			if name := o.GetKind() + " " + o.GetName(); !slices.Contains(forced, name) {
				forced = append(forced, name)
			}
		}
		if held := r.held(); len(held) > 0 {
			return errors.New("still there: " + strings.Join(held, ", "))
		}
		return nil
	})
	if len(forced) > 0 {
		notes = append(notes, "forced: stripped the finalizers of "+strings.Join(forced, ", "))
	}
	if err != nil {
		notes = append(notes, "forced clean-up failed: "+err.Error())
	}
	return notes
}

// present returns the objects that are in the scenario's namespace now.
func (r *run) present() []*unstructured.Unstructured {
	return timeline.Read(r.recorder, func(s *timeline.State) (objects []*unstructured.Unstructured) {
		for _, o := range timeline.Present(s.Objects) {
			if o.Namespace == r.Namespace {
				objects = append(objects, r.object(o.UID))
			}
		}
		return objects
	})
}

func (r *run) finalized() []*unstructured.Unstructured {
	return slices.DeleteFunc(r.present(), func(o *unstructured.Unstructured) bool { return len(o.GetFinalizers()) == 0 || !r.isWatched(o) })
}

func (r *run) leftInPlace() string {
	return "left in place, since stripping finalizers would strand real machines: " + strings.Join(r.held(), ", ")
}

func (r *run) held() (names []string) {
	for _, o := range r.finalized() {
		names = append(names, kube.Name(o))
	}
	return names
}
