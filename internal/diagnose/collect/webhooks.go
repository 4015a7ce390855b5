package collect

import (
	"cmp"
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A webhook is a validating one, or the part of a mutating one that the two have in common.
type webhook struct {
	admissionv1.ValidatingWebhook
	// resource and configuration say where it is configured, and index gives its place there.
	resource      string
	configuration metav1.ObjectMeta
	index         int
}

func (b *builder) webhooks(ctx context.Context) ([]admitter, error) {
	webhooks, err := b.listWebhooks(ctx)
	if err != nil {
		return nil, err
	}
	health := b.readWebhookHealth(ctx)
	var admitters []admitter
	for _, w := range webhooks {
		if len(w.Rules) == 0 {
			continue
		}
		admission := timeline.Admission{Name: w.Name, Resource: w.resource, Owner: w.configuration.Name, Index: w.index}
		if ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail {
			admission.Down = health.whyDown(w)
		}
		admitters = append(admitters, admitter{Admission: admission, matches: []admissionv1.MatchResources{w.match()}})
	}
	return admitters, nil
}

func (b *builder) listWebhooks(ctx context.Context) ([]webhook, error) {
	api := b.Clientset.AdmissionregistrationV1()
	validating, validatingErr := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, mutatingErr := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := cmp.Or(validatingErr, mutatingErr); err != nil {
		return nil, err
	}
	var webhooks []webhook
	for _, configuration := range validating.Items {
		for i, w := range configuration.Webhooks {
			webhooks = append(webhooks, webhook{
				ValidatingWebhook: w,
				resource:          "validatingwebhookconfigurations",
				configuration:     configuration.ObjectMeta,
				index:             i,
			})
		}
	}
	for _, configuration := range mutating.Items {
		for i, w := range configuration.Webhooks {
			webhooks = append(webhooks, webhook{
				ValidatingWebhook: asValidating(w),
				resource:          "mutatingwebhookconfigurations",
				configuration:     configuration.ObjectMeta,
				index:             i,
			})
		}
	}
	return webhooks, nil
}

func asValidating(w admissionv1.MutatingWebhook) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name:              w.Name,
		ClientConfig:      w.ClientConfig,
		Rules:             w.Rules,
		FailurePolicy:     w.FailurePolicy,
		NamespaceSelector: w.NamespaceSelector,
		ObjectSelector:    w.ObjectSelector,
	}
}

// match gives a webhook's rules and selectors in the form that policies use.
func (w webhook) match() admissionv1.MatchResources {
	match := admissionv1.MatchResources{NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector}
	for _, rule := range w.Rules {
		match.ResourceRules = append(match.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	return match
}

// webhookHealth tells why a webhook cannot answer. It never calls one: of a URL it knows only the provider.
type webhookHealth struct {
	controllers []timeline.Controller
	// endpoints is nil if they could not be listed.
	endpoints *discoveryv1.EndpointSliceList
}

func (b *builder) readWebhookHealth(ctx context.Context) webhookHealth {
	endpoints, err := b.Clientset.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{})
	if err != nil {
		b.noteUnseen("the webhooks' endpoints", brief(err))
		return webhookHealth{controllers: b.snapshot.Controllers}
	}
	return webhookHealth{controllers: b.snapshot.Controllers, endpoints: endpoints}
}

// whyDown is empty for a webhook that is not known to be down.
func (h webhookHealth) whyDown(w webhook) string {
	service := w.ClientConfig.Service
	if service != nil && h.endpoints != nil {
		if h.hasReadyEndpoint(service) {
			return ""
		}
		return "its Service, " + service.Namespace + "/" + service.Name + ", has no ready endpoint"
	}
	provider := w.configuration.Labels[kube.ProviderLabel]
	for _, controller := range h.controllers {
		if controller.Provider == provider && controller.Trouble != "" {
			return controller.Name + ", which serves it, is not running"
		}
	}
	return ""
}

func (h webhookHealth) hasReadyEndpoint(service *admissionv1.ServiceReference) bool {
	for _, slice := range h.endpoints.Items {
		if slice.Namespace != service.Namespace || slice.Labels[discoveryv1.LabelServiceName] != service.Name {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				return true
			}
		}
	}
	return false
}
