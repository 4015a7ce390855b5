// Package kube holds small helpers for reading and changing Kubernetes objects
// without their Go types.
package kube

import (
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// Conditions returns the conditions of an object on either contract. Those of v1beta2 come first, since
// v1beta1's Ready leaves a Machine's Node out.
func Conditions(o *unstructured.Unstructured) []metav1.Condition {
	conditions := ConditionsAt(o, "status", "v1beta2", "conditions")
	return append(conditions, ConditionsAt(o, "status", "conditions")...)
}

// EndpointHost returns the host of an object's control plane endpoint. That of EKS is written as a URL.
func EndpointHost(o *unstructured.Unstructured) string {
	host := String(o, "spec", "controlPlaneEndpoint", "host")
	if address, err := url.Parse(host); err == nil && address.Host != "" {
		return address.Hostname()
	}
	return host
}

// ConditionsAt reads a list of conditions of either contract.
func ConditionsAt(o *unstructured.Unstructured, path ...string) []metav1.Condition {
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	items, _ := field.([]any)
	var conditions []metav1.Condition
	for _, item := range items {
		fields, _ := item.(map[string]any)
		c := &unstructured.Unstructured{Object: fields}
		generation, _, _ := unstructured.NestedInt64(fields, "observedGeneration")
		changed, _ := time.Parse(time.RFC3339, String(c, "lastTransitionTime")) // One that has none gets zero.
		conditions = append(conditions, metav1.Condition{
			LastTransitionTime: metav1.NewTime(changed),
			ObservedGeneration: generation,
			Type:               String(c, "type"),
			Status:             metav1.ConditionStatus(String(c, "status")),
			Reason:             String(c, "reason"),
			Message:            String(c, "message"),
		})
	}
	return conditions
}

// PodReady reports whether a pod is ready.
func PodReady(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return true
		}
	}
	return false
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

// IsSecret tells Kubernetes' own Secret from any other kind of that name.
func IsSecret(o *unstructured.Unstructured) bool {
	return o.GetAPIVersion() == "v1" && o.GetKind() == "Secret"
}
