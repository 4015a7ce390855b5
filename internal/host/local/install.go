package local

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// install applies each provider's own manifests. Deployments become processes, and
// webhooks call those in place of Services.
func (c *cluster) install(ctx context.Context) error {
	installs, ctx := errgroup.WithContext(ctx)
	for _, p := range c.layout.Install {
		objects, err := template.Render(p.Components, template.Variables(c.layout.Variables).Lookup)
		if err != nil {
			return fmt.Errorf("the manifests of %s: %w", p.Component, err)
		}
		c.redactor.Add(redact.SecretData(objects...)...)
		webhookPort, err := c.freePort()
		if err != nil {
			return err
		}
		objects, err = c.adapt(ctx, p, objects, webhookPort)
		if err != nil {
			return fmt.Errorf("the manifests of %s: %w", p.Component, err)
		}
		installs.Go(func() error { return install.Create(ctx, c.client, objects) })
	}
	return installs.Wait()
}

// adapt takes the managers out of a provider's objects, and returns those to create, with the namespaces first.
func (c *cluster) adapt(
	ctx context.Context, p install.Provider, objects []*unstructured.Unstructured, webhookPort string,
) ([]*unstructured.Unstructured, error) {
	var namespaces, others []*unstructured.Unstructured
	for _, o := range objects {
		// clusterctl would add this label, by which a kind is traced to its controller.
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{kube.ProviderLabel: p.Component}))
		apiGroup := o.GroupVersionKind().Group
		switch {
		case o.GetKind() == "Deployment":
			if err := c.addManager(ctx, p, o, webhookPort); err != nil {
				return nil, err
			}
		case o.GetKind() == "Service", apiGroup == "cert-manager.io", apiGroup == "monitoring.coreos.com":
			// Nothing here would act on these.
		case o.GetKind() == "Namespace":
			namespaces = append(namespaces, o)
		default:
			c.redirectWebhooks(o, webhookPort)
			others = append(others, o)
		}
	}
	if !slices.ContainsFunc(c.managers, func(m *manager) bool { return m.component == p.Component }) {
		return nil, errors.New("no Deployment has a container named manager")
	}
	return append(namespaces, others...), nil
}

// redirectWebhooks has an object's webhooks call a port on loopback in place of their Services.
func (c *cluster) redirectWebhooks(o *unstructured.Unstructured, port string) {
	for _, config := range install.WebhookClientConfigs(o) {
		path, _, _ := unstructured.NestedString(config, "service", "path")
		delete(config, "service")
		config["url"] = "https://127.0.0.1:" + port + path
		config["caBundle"] = base64.StdEncoding.EncodeToString(c.authority.Cert)
	}
}
