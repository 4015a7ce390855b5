package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Move implements steps.Runner.
func (r *run) Move(ctx context.Context) error {
	if err := r.AwaitMove(ctx); err != nil {
		return err
	}
	if err := r.watchHandover(ctx); err != nil {
		return err
	}
	if r.stateIs(anyClusterPaused) {
		return errors.New("clusterctl does not move a cluster that is paused")
	}
	_, target := r.sites.both()
	if err := target.Client.Create(ctx, r.newNamespace()); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating the namespace in the target of the move: %w", err)
	}
	r.SampleInventory(ctx)
	r.endpoints.probeFast.Store(true)
	r.Act(timeline.Action{Verb: timeline.Moving, Subject: string(chaos.Cluster)})
	r.move = r.spawn(r.runMove)
	// A step that came before the pause would strike no move.
	return r.AwaitState(ctx, func(s *timeline.State) bool { return !s.Moving || anyClusterPaused(s) })
}

func anyClusterPaused(s *timeline.State) bool {
	isPaused := func(cluster *timeline.Tracked) bool { return cluster.Paused }
	return slices.ContainsFunc(timeline.Present(s.InRole(chaos.Cluster)), isPaused)
}

// AwaitMove implements steps.Runner.
func (r *run) AwaitMove(ctx context.Context) error { return r.move.await(ctx) }

func (r *run) runMove(ctx context.Context) {
	source, target := r.sites.both()
	moving, cancel := r.Within(ctx, e2econfig.WaitMove)
	defer cancel()
	moveErr := r.Host.Move(moving, r.Namespace, target == r.Env)
	if moveErr != nil {
		moveErr = cmp.Or(context.Cause(moving), moveErr)
	}
	failed := timeline.Action{Verb: timeline.MoveFailed, Subject: string(chaos.Cluster)}
	untouched, err := r.isUntouched(ctx, source)
	switch {
	case err != nil:
		r.recordFatal(ctx, fmt.Errorf("looking at the source of the move: %w", err))
	case untouched && moveErr != nil:
		r.recordProblem(ctx, fmt.Errorf("clusterctl would not begin the move: %w", moveErr))
	case untouched:
		r.recordProblem(ctx, errors.New("clusterctl reported success, and moved nothing"))
	case moveErr != nil:
		failed.Error = moveErr.Error()
		r.sites.halfMoved.Store(true)
	default:
		r.followMove(ctx)
		return
	}
	r.Act(failed)
}

// isUntouched reports whether a management cluster still has all the Clusters, and reconciles them.
func (r *run) isUntouched(ctx context.Context, site *Env) (bool, error) {
	clusters, err := site.clustersIn(ctx, r.Namespace)
	isPaused := func(cluster *unstructured.Unstructured) bool { return kube.Bool(cluster, "spec", "paused") }
	return len(clusters) == len(r.ClusterNames) && !slices.ContainsFunc(clusters, isPaused), err
}

func (e *Env) clustersIn(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error) {
	kind := e.clusterKind()
	return e.query(kind, namespace).List(ctx)
}

// followMove has the record follow the clusters to the other management cluster.
func (r *run) followMove(ctx context.Context) {
	r.sites.watches.stop()
	r.recorder.Record(timeline.Event{Action: &timeline.Action{Verb: timeline.Left, Subject: string(chaos.Cluster)}})
	r.sites.swap()
	if err := r.watchScenario(ctx); err != nil {
		r.recordFatal(ctx, err)
	}
	r.Act(timeline.Action{Verb: timeline.Moved, Subject: string(chaos.Cluster)})
}

// endOperations leaves the clusters in one management cluster, with nothing more being done to them.
func (r *run) endOperations(ctx context.Context) error {
	r.operation.stop()
	if r.stateIs(func(s *timeline.State) bool { return s.Moving }) || r.sites.halfMoved.Load() {
		// One of them may be what holds the move.
		if err := r.liftFaults(ctx); err != nil {
			return err
		}
	}
	if err := r.AwaitMove(ctx); err != nil {
		return err
	}
	if !r.sites.halfMoved.Swap(false) {
		return nil
	}
	if err := r.settleHalfMove(ctx); err != nil {
		return fmt.Errorf("settling the move that failed: %w", err)
	}
	return nil
}

// settleHalfMove keeps the copy that is whole. With two, the machines would have two owners.
func (r *run) settleHalfMove(ctx context.Context) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	kept, dropped := r.sites.both()
	sourceEmptied := r.stateIs(func(s *timeline.State) bool { return s.SourceEmptied })
	if sourceEmptied {
		kept, dropped = dropped, kept
	}
	if err := dropped.discardClusters(ctx, r.Namespace); err != nil {
		return err
	}
	if sourceEmptied {
		r.followMove(ctx)
	}
	clusters, err := kept.clustersIn(ctx, r.Namespace)
	for _, cluster := range clusters {
		err = errors.Join(err, kube.Edit(ctx, kept.Client, cluster, func(o *unstructured.Unstructured) error {
			return unstructured.SetNestedField(o.Object, false, "spec", "paused")
		}))
	}
	return err
}

// discardClusters removes paused copies as clusterctl does, so that no machine is touched.
func (e *Env) discardClusters(ctx context.Context, namespace string) error {
	var parts, clusters []*unstructured.Unstructured
	for _, kind := range e.Kinds {
		if !kind.Provided || !kind.Namespaced {
			continue
		}
		objects, err := e.query(kind, namespace).List(ctx)
		if err != nil {
			return err
		}
		if kind.Qualified() == "Cluster."+kube.CoreGroup {
			clusters = objects
		} else {
			parts = append(parts, objects...)
		}
	}
	// The Clusters go last, since it is their pause that holds the controllers back.
	all := append(parts, clusters...)
	var errs []error
	for _, o := range all {
		errs = append(errs, kube.Edit(ctx, e.Client, o, func(o *unstructured.Unstructured) error {
			o.SetFinalizers(nil)
			return unstructured.SetNestedField(o.Object, "", "metadata", "annotations", kube.MoveAnnotation)
		}))
	}
	for _, o := range all {
		// A webhook keeps a ClusterClass that is in use. It holds no machine, and goes with the namespace.
		if o.GetKind() != "ClusterClass" {
			errs = append(errs, client.IgnoreNotFound(e.Client.Delete(ctx, o)))
		}
		errs = append(errs, kube.Edit(ctx, e.Client, o, kube.StripFinalizers))
	}
	return errors.Join(errs...)
}

// removeOtherNamespace removes the namespace from the management cluster that does not hold the clusters.
func (r *run) removeOtherNamespace(ctx context.Context) error {
	if r.move == nil || r.Keep {
		return nil
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	_, other := r.sites.both()
	namespace := r.newNamespace()
	if err := other.Client.Delete(ctx, namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	return kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		if err := other.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("the namespace is still in the management cluster that the clusters left")
	})
}
