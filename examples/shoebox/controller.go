package main

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	finalizer        = "shoebox.infrastructure.cluster.x-k8s.io/cloud"
	clusterLabel     = "cluster.x-k8s.io/cluster-name"
	pausedAnnotation = "cluster.x-k8s.io/paused"

	// pollInterval is how often each object is reconciled, since the cloud has no events.
	pollInterval = time.Second
)

// A reconciler does what all of shoebox's kinds have in common: pausing, the finalizer and status.ready.
// The objects are unstructured, so that the example needs no generated code.
type reconciler struct {
	client.Client
	kind schema.GroupVersionKind
	// create brings an object nearer to working. What it sets on o is stored when it first reports that o works.
	// cluster is empty once the Cluster has gone.
	create func(ctx context.Context, o, cluster *unstructured.Unstructured) (works bool, err error)
	// remove removes what an object stands for, and reports whether all of it has gone.
	remove func(ctx context.Context, o *unstructured.Unstructured) (gone bool, err error)
}

func (r *reconciler) setupWithManager(mgr ctrl.Manager) error {
	r.Client = mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).For(newObject(r.kind)).Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	o := newObject(r.kind)
	if err := r.Get(ctx, request.NamespacedName, o); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.reconcileObject(ctx, o); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{RequeueAfter: pollInterval}, nil
}

func (r *reconciler) reconcileObject(ctx context.Context, o *unstructured.Unstructured) error {
	if clusterName(o) == "" {
		return nil // Cluster API has not adopted it yet.
	}
	cluster := newObject(coreAPI.WithKind("Cluster"))
	key := client.ObjectKey{Namespace: o.GetNamespace(), Name: clusterName(o)}
	if err := r.Get(ctx, key, cluster); client.IgnoreNotFound(err) != nil {
		return err
	}
	if isPaused(o, cluster) {
		return nil
	}
	if o.GetDeletionTimestamp() != nil {
		return r.reconcileDelete(ctx, o)
	}
	return r.reconcileNormal(ctx, o, cluster)
}

func (r *reconciler) reconcileNormal(ctx context.Context, o, cluster *unstructured.Unstructured) error {
	// The finalizer is stored before anything is made, so that nothing made can be forgotten.
	if added := controllerutil.AddFinalizer(o, finalizer); added {
		return r.Update(ctx, o)
	}
	before := o.DeepCopy()
	works, err := r.create(ctx, o, cluster)
	if err != nil {
		return err
	}
	if !works || isReady(o) {
		return nil
	}
	if err := unstructured.SetNestedField(o.Object, true, "status", "ready"); err != nil {
		return err
	}
	return r.Patch(ctx, o, client.MergeFrom(before))
}

func (r *reconciler) reconcileDelete(ctx context.Context, o *unstructured.Unstructured) error {
	gone, err := r.remove(ctx, o)
	if err != nil {
		return err
	}
	if !gone {
		return nil
	}
	if removed := controllerutil.RemoveFinalizer(o, finalizer); removed {
		return r.Update(ctx, o)
	}
	return nil
}

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(kind)
	return o
}

func clusterName(o *unstructured.Unstructured) string { return o.GetLabels()[clusterLabel] }

func isPaused(o, cluster *unstructured.Unstructured) bool {
	_, annotated := o.GetAnnotations()[pausedAnnotation]
	return annotated || isTrue(cluster, "spec", "paused")
}

// isReady follows the v1beta1 contract: status.ready says that an object is provisioned.
func isReady(o *unstructured.Unstructured) bool { return isTrue(o, "status", "ready") }

func isTrue(o *unstructured.Unstructured, path ...string) bool {
	value, _, _ := unstructured.NestedBool(o.Object, path...)
	return value
}
