package runnertest

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// denial stands in for admission policies. It runs no CEL: a policy denies every delete that it matches.
func (s *Store) denial(o *unstructured.Unstructured) (message string, denied bool) {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	for _, stored := range s.List("ValidatingAdmissionPolicy", "") {
		var policy admissionv1.ValidatingAdmissionPolicy
		if runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &policy) != nil {
			continue
		}
		match := policy.Spec.MatchConstraints
		inNamespace := match.NamespaceSelector.MatchLabels[corev1.LabelMetadataName] == o.GetNamespace()
		if inNamespace && slices.Contains(match.ResourceRules[0].Resources, resource.Resource) {
			return policy.Spec.Validations[0].Message, true
		}
	}
	return "", false
}
