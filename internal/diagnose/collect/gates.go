package collect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A gate is an admission webhook or policy, with the matches that an object must pass to meet it.
type gate struct {
	timeline.Admission
	matches []admissionv1.MatchResources
}

// readGates finds, for each object, what could refuse a change to it. Nothing is tried, not even as a dry run.
func (s *shot) readGates(ctx context.Context) {
	webhooks, webhookErr := s.webhooks(ctx)
	policies, policyErr := s.policies(ctx)
	webhooksMissed, policiesMissed := s.missed("admission webhooks", webhookErr), s.missed("admission policies", policyErr)
	s.GatesSeen = !webhooksMissed && !policiesMissed
	namespaces := map[string]labels.Set{}
	for _, o := range s.objects {
		if o.GetKind() == "Namespace" {
			namespaces[o.GetName()] = o.GetLabels()
		}
	}
	for i, o := range s.objects {
		namespace := labels.Merge(namespaces[o.GetNamespace()], labels.Set{corev1.LabelMetadataName: o.GetNamespace()})
		for _, g := range slices.Concat(webhooks, policies) {
			g.Update, g.Delete = g.meets(admissionv1.Update, s.Objects[i], o.GetLabels(), namespace), g.meets(admissionv1.Delete, s.Objects[i], o.GetLabels(), namespace)
			if g.Update || g.Delete {
				s.Objects[i].Gates = append(s.Objects[i].Gates, g.Admission)
			}
		}
	}
}

func (g gate) meets(operation admissionv1.OperationType, o timeline.Observed, own, namespace labels.Set) bool {
	plural, _, _ := strings.Cut(o.Resource, ".")
	named := func(r admissionv1.NamedRuleWithOperations) bool {
		return among(r.Operations, operation) && among(r.APIGroups, o.Group) && (among(r.Resources, plural) || slices.Contains(r.Resources, "*/*")) &&
			(len(r.ResourceNames) == 0 || slices.Contains(r.ResourceNames, o.Name))
	}
	return !slices.ContainsFunc(g.matches, func(m admissionv1.MatchResources) bool {
		return len(m.ResourceRules) > 0 && !slices.ContainsFunc(m.ResourceRules, named) || slices.ContainsFunc(m.ExcludeResourceRules, named) ||
			!selects(m.NamespaceSelector, namespace) || !selects(m.ObjectSelector, own)
	})
}

func among[S ~string](values []S, value S) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

func (s *shot) webhooks(ctx context.Context) (gates []gate, err error) {
	validating, validatingErr := s.Clientset.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, err := s.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err = cmp.Or(validatingErr, err); err != nil {
		return nil, err
	}
	down := s.webhookHealth(ctx)
	add := func(resource string, owner metav1.ObjectMeta, index int, w admissionv1.ValidatingWebhook) {
		match := admissionv1.MatchResources{NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector}
		for _, rule := range w.Rules {
			match.ResourceRules = append(match.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
		}
		g := gate{Admission: timeline.Admission{Name: w.Name, Resource: resource, Owner: owner.Name, Index: index}, matches: []admissionv1.MatchResources{match}}
		if ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail {
			g.Down = down(w.ClientConfig.Service, owner.Labels[kube.ProviderLabel])
		}
		if len(w.Rules) > 0 {
			gates = append(gates, g)
		}
	}
	for _, configuration := range validating.Items {
		for i, w := range configuration.Webhooks {
			add("validatingwebhookconfigurations", configuration.ObjectMeta, i, w)
		}
	}
	for _, configuration := range mutating.Items {
		for i, w := range configuration.Webhooks {
			add("mutatingwebhookconfigurations", configuration.ObjectMeta, i, admissionv1.ValidatingWebhook{Name: w.Name, ClientConfig: w.ClientConfig,
				Rules: w.Rules, FailurePolicy: w.FailurePolicy, NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector})
		}
	}
	return gates, nil
}

// webhookHealth returns a test that says why a webhook cannot answer. It never calls one: of a URL it knows only the provider.
func (s *shot) webhookHealth(ctx context.Context) func(*admissionv1.ServiceReference, string) string {
	endpoints, err := s.Clientset.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{})
	blind := s.missed("the webhooks' endpoints", err)
	return func(service *admissionv1.ServiceReference, provider string) string {
		if service == nil || blind {
			if i := slices.IndexFunc(s.Controllers, func(c timeline.Controller) bool { return c.Provider == provider && c.Trouble != "" }); i >= 0 {
				return s.Controllers[i].Name + ", which serves it, is not running"
			}
			return ""
		}
		for _, slice := range endpoints.Items {
			if slice.Namespace == service.Namespace && slice.Labels[discoveryv1.LabelServiceName] == service.Name &&
				slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }) {
				return ""
			}
		}
		return "its Service, " + service.Namespace + "/" + service.Name + ", has no ready endpoint"
	}
}

func (s *shot) policies(ctx context.Context) (gates []gate, err error) {
	policies, policyErr := s.Clientset.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(ctx, metav1.ListOptions{})
	bindings, err := s.Clientset.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{})
	if err = cmp.Or(policyErr, err); err != nil {
		return nil, client.IgnoreNotFound(err) // Kubernetes has had them only since v1.30.
	}
	for _, b := range bindings.Items {
		for _, p := range policies.Items {
			if p.Name == b.Spec.PolicyName && p.Spec.MatchConstraints != nil && slices.Contains(b.Spec.ValidationActions, admissionv1.Deny) {
				gates = append(gates, gate{Admission: timeline.Admission{Name: p.Name, Resource: timeline.PolicyBindings, Owner: b.Name},
					matches: []admissionv1.MatchResources{*p.Spec.MatchConstraints, ptr.Deref(b.Spec.MatchResources, admissionv1.MatchResources{})}})
			}
		}
	}
	return gates, nil
}
