package collect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An admitter is an admission webhook or policy. It sees the requests that pass all its matches.
type admitter struct {
	timeline.Admission
	matches []admissionv1.MatchResources
}

// A target is an object, with the labels by which admitters select it.
type target struct {
	*timeline.Observed
	labels, namespaceLabels labels.Set
}

// readAdmission finds, for each object, what could refuse a change to it. Nothing is tried, not even as a dry run.
func (b *builder) readAdmission(ctx context.Context) {
	webhooks, webhookErr := b.webhooks(ctx)
	if webhookErr != nil {
		b.noteUnseen("admission webhooks", brief(webhookErr))
	}
	policies, policyErr := b.policies(ctx)
	if policyErr != nil {
		b.noteUnseen("admission policies", brief(policyErr))
	}
	b.snapshot.AdmissionsSeen = webhookErr == nil && policyErr == nil

	admitters := slices.Concat(webhooks, policies)
	for _, t := range b.targets() {
		for _, a := range admitters {
			admission := a.Admission
			admission.Update = a.sees(admissionv1.Update, t)
			admission.Delete = a.sees(admissionv1.Delete, t)
			if admission.Update || admission.Delete {
				t.Admissions = append(t.Admissions, admission)
			}
		}
	}
}

func (b *builder) targets() []target {
	namespaceLabels := map[string]labels.Set{}
	for _, o := range b.sources {
		if o.GetKind() == "Namespace" {
			namespaceLabels[o.GetName()] = o.GetLabels()
		}
	}
	var targets []target
	for i, o := range b.sources {
		// Every namespace has this label, even one that could not be read.
		nameLabel := labels.Set{corev1.LabelMetadataName: o.GetNamespace()}
		targets = append(targets, target{
			Observed:        &b.snapshot.Objects[i],
			labels:          o.GetLabels(),
			namespaceLabels: labels.Merge(namespaceLabels[o.GetNamespace()], nameLabel),
		})
	}
	return targets
}

func (a admitter) sees(operation admissionv1.OperationType, t target) bool {
	for _, match := range a.matches {
		if !t.passes(match, operation) {
			return false
		}
	}
	return true
}

func (t target) passes(match admissionv1.MatchResources, operation admissionv1.OperationType) bool {
	if len(match.ResourceRules) > 0 && !t.isCoveredBy(match.ResourceRules, operation) {
		return false
	}
	if t.isCoveredBy(match.ExcludeResourceRules, operation) {
		return false
	}
	return selects(match.NamespaceSelector, t.namespaceLabels) && selects(match.ObjectSelector, t.labels)
}

func (t target) isCoveredBy(rules []admissionv1.NamedRuleWithOperations, operation admissionv1.OperationType) bool {
	plural, _, _ := strings.Cut(t.Resource, ".")
	for _, rule := range rules {
		coversResource := covers(rule.Resources, plural) || slices.Contains(rule.Resources, "*/*")
		coversName := len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, t.Name)
		if covers(rule.Operations, operation) && covers(rule.APIGroups, t.Group) && coversResource && coversName {
			return true
		}
	}
	return false
}

func covers[S ~string](values []S, value S) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

// selects takes a selector that is absent, or cannot be parsed, to select everything.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err != nil || parsed.Matches(set)
}

// policies returns an admitter for each binding that makes a policy deny requests.
func (b *builder) policies(ctx context.Context) ([]admitter, error) {
	api := b.Clientset.AdmissionregistrationV1()
	policies, policyErr := api.ValidatingAdmissionPolicies().List(ctx, metav1.ListOptions{})
	bindings, bindingErr := api.ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{})
	if err := cmp.Or(policyErr, bindingErr); err != nil {
		return nil, client.IgnoreNotFound(err) // Kubernetes has had them only since v1.30.
	}
	var admitters []admitter
	for _, binding := range bindings.Items {
		if !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
			continue
		}
		bindingMatch := ptr.Deref(binding.Spec.MatchResources, admissionv1.MatchResources{})
		for _, policy := range policies.Items {
			if policy.Name != binding.Spec.PolicyName || policy.Spec.MatchConstraints == nil {
				continue
			}
			admission := timeline.Admission{Name: policy.Name, Resource: timeline.PolicyBindings, Owner: binding.Name}
			matches := []admissionv1.MatchResources{*policy.Spec.MatchConstraints, bindingMatch}
			admitters = append(admitters, admitter{Admission: admission, matches: matches})
		}
	}
	return admitters, nil
}
