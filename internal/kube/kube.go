// Package kube holds small helpers for reading and changing Kubernetes objects
// without their Go types.
package kube

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Names fixed by the Cluster API contract.
const (
	CoreGroup         = "cluster.x-k8s.io"
	ClusterNameLabel  = "cluster.x-k8s.io/cluster-name"
	ControlPlaneLabel = "cluster.x-k8s.io/control-plane"
	ProviderLabel     = "cluster.x-k8s.io/provider"
	PausedAnnotation  = "cluster.x-k8s.io/paused"
)

// String returns a string field, or "" if it is absent.
func String(o *unstructured.Unstructured, path ...string) string {
	s, _, _ := unstructured.NestedString(o.Object, path...)
	return s
}

// Bool returns a boolean field, or false if it is absent.
func Bool(o *unstructured.Unstructured, path ...string) bool {
	b, _, _ := unstructured.NestedBool(o.Object, path...)
	return b
}

// Conditions returns the conditions of an object on either contract.
func Conditions(o *unstructured.Unstructured) []metav1.Condition {
	var conditions []metav1.Condition
	for _, path := range [][]string{{"status", "conditions"}, {"status", "v1beta2", "conditions"}} {
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
		items, _ := field.([]any)
		for _, item := range items {
			fields, _ := item.(map[string]any)
			c := &unstructured.Unstructured{Object: fields}
			conditions = append(conditions, metav1.Condition{
				Type:    String(c, "type"),
				Status:  metav1.ConditionStatus(String(c, "status")),
				Reason:  String(c, "reason"),
				Message: String(c, "message"),
			})
		}
	}
	return conditions
}

// PodReady reports whether a pod is ready.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// Has reports whether an object has a field.
func Has(o *unstructured.Unstructured, path ...string) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return field != nil
}

// Describe names an object as "Kind namespace/name".
func Describe(kind, namespace, name string) string {
	if namespace == "" {
		return kind + " " + name
	}
	return kind + " " + namespace + "/" + name
}

// Name is Describe for an object.
func Name(o *unstructured.Unstructured) string {
	return Describe(o.GetKind(), o.GetNamespace(), o.GetName())
}

// Parse reads a stream of YAML documents and passes over the empty ones.
func Parse(data []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for n := 1; ; n++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		if string(document) == "null" {
			continue
		}
		o := &unstructured.Unstructured{}
		if o.UnmarshalJSON(document) != nil {
			// The decoder's error quotes the document, which may be a Secret.
			return nil, fmt.Errorf("document %d is not a Kubernetes object: it needs apiVersion and kind", n)
		}
		objects = append(objects, o)
	}
}

// Edit changes the current version of an object. One that is gone is left alone.
func Edit(ctx context.Context, c client.Client, o *unstructured.Unstructured, change func(*unstructured.Unstructured) error) error {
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

// Poll calls attempt until it returns nil, for state that no watch reports.
// When ctx ends first, the error is the last attempt's.
func Poll(ctx context.Context, every time.Duration, attempt func(context.Context) error) error {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	var last error
	for {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-ticker.C:
		}
	}
}

// OwnedLabel marks the namespaces that Capsize made, and what it made outside them.
const OwnedLabel = "capsize-e2e.github.io/owned"

// FieldManager is the name under which the API server records Capsize's own writes.
const FieldManager = "capsize"

// IsKubernetes holds for the field managers of Kubernetes' own components.
func IsKubernetes(manager string) bool {
	return slices.Contains([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "clusterrole-aggregation-controller"}, manager)
}

// IsController holds for a field manager that is not Capsize, a person with kubectl, or Kubernetes itself.
func IsController(manager string) bool {
	return manager != FieldManager && !strings.HasPrefix(manager, "kubectl") && !IsKubernetes(manager)
}

// HeldFinalizer is the finalizer that Capsize adds to keep an object from going.
const HeldFinalizer = "capsize-e2e.github.io/hold"
