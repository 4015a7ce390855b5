package main

import (
	"context"
	"sync"
	"time"

	"example.com/shoebox/cloud"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	inmemory "sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	finalizer    = "shoebox.infrastructure.cluster.x-k8s.io/cloud"
	clusterLabel = "cluster.x-k8s.io/cluster-name"
)

var (
	core           = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta1"}
	infrastructure = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}
	controlPlane   = schema.GroupVersion{Group: "controlplane.cluster.x-k8s.io", Version: "v1alpha1"}
)

type provider struct {
	client.Client
	cloud cloud.Folder
	leak  bool
	// token opens the workload clusters.
	token string
	// workloads holds the objects of the workload clusters, and servers maps their names to an *httptest.Server.
	workloads inmemory.Manager
	servers   sync.Map
}

// A step brings an object nearer to working, or to gone, and reports whether it is there.
// cluster is empty once the Cluster has gone.
type step func(ctx context.Context, o, cluster *unstructured.Unstructured) (done bool, err error)

func object(kind schema.GroupVersionKind) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(kind)
	return o
}

func clusterName(o *unstructured.Unstructured) string { return o.GetLabels()[clusterLabel] }

func is(o *unstructured.Unstructured, path ...string) bool {
	value, _, _ := unstructured.NestedBool(o.Object, path...)
	return value
}

// control polls, since a folder has no events.
func (p *provider) control(manager ctrl.Manager, kind schema.GroupVersionKind, create, remove step) error {
	return ctrl.NewControllerManagedBy(manager).For(object(kind)).Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		o := object(kind)
		err := p.Get(ctx, request.NamespacedName, o)
		if err == nil {
			err = p.reconcile(ctx, o, create, remove)
		}
		if err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}))
}

func (p *provider) reconcile(ctx context.Context, o *unstructured.Unstructured, create, remove step) error {
	if clusterName(o) == "" {
		return nil
	}
	cluster := object(core.WithKind("Cluster"))
	if err := p.Get(ctx, client.ObjectKey{Namespace: o.GetNamespace(), Name: clusterName(o)}, cluster); client.IgnoreNotFound(err) != nil {
		return err
	}
	if _, paused := o.GetAnnotations()["cluster.x-k8s.io/paused"]; paused || is(cluster, "spec", "paused") {
		return nil
	}
	if o.GetDeletionTimestamp() != nil {
		if gone, err := remove(ctx, o, cluster); !gone || err != nil || !controllerutil.RemoveFinalizer(o, finalizer) {
			return err
		}
		return p.Update(ctx, o)
	}
	if controllerutil.AddFinalizer(o, finalizer) {
		return p.Update(ctx, o)
	}
	before := o.DeepCopy()
	if works, err := create(ctx, o, cluster); !works || err != nil || is(o, "status", "ready") {
		return err
	}
	// The v1beta1 contract: status.ready says that an object is provisioned.
	if err := unstructured.SetNestedField(o.Object, true, "status", "ready"); err != nil {
		return err
	}
	return p.Patch(ctx, o, client.MergeFrom(before))
}
