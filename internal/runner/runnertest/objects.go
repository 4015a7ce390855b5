package runnertest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// NewObject returns an object with nothing but its names.
func NewObject(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(apiVersion)
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func newPart(cluster *unstructured.Unstructured, apiVersion, kind, name string) *unstructured.Unstructured {
	o := NewObject(apiVersion, kind, cluster.GetNamespace(), name)
	adopt(cluster, o)
	return o
}

func adopt(cluster, o *unstructured.Unstructured) {
	set(o, cluster.GetName(), "metadata", "labels", kube.ClusterNameLabel)
	owner := metav1.OwnerReference{APIVersion: coreAPI, Kind: "Cluster", Name: cluster.GetName(), UID: cluster.GetUID()}
	o.SetOwnerReferences([]metav1.OwnerReference{owner})
	if o.GetDeletionTimestamp() == nil {
		controllerutil.AddFinalizer(o, finalizer)
	}
}

func set(o *unstructured.Unstructured, value any, path ...string) {
	_ = unstructured.SetNestedField(o.Object, value, path...) // It fails only on a path through a scalar.
}

func setTrue(o *unstructured.Unstructured, conditionType string) {
	set(o, []any{map[string]any{"type": conditionType, "status": "True"}}, "status", "conditions")
}
