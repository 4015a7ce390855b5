package local

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/local/pod"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// install applies each provider's own manifests. Deployments become processes, and
// webhooks call those in place of Services.
func (c *cluster) install(ctx context.Context) error {
	installs, ctx := errgroup.WithContext(ctx)
	for _, p := range c.layout.Install {
		objects, err := template.Render(p.Components, c.layout.lookup)
		if err != nil {
			return fmt.Errorf("the manifests of %s: %w", p.Component, err)
		}
		c.redactor.Add(redact.SecretData(objects...)...)
		objects, err = c.adapt(ctx, p, objects)
		if err != nil {
			return fmt.Errorf("the manifests of %s: %w", p.Component, err)
		}
		installs.Go(func() error { return install.Create(ctx, c.client, objects) })
	}
	return installs.Wait()
}

// adapt takes the managers out of a provider's objects, and returns those to create, with the namespaces first.
func (c *cluster) adapt(
	ctx context.Context, p install.Provider, objects []*unstructured.Unstructured,
) ([]*unstructured.Unstructured, error) {
	webhookAddress, err := c.addManagers(ctx, p, objects)
	if err != nil {
		return nil, err
	}
	var namespaces, others []*unstructured.Unstructured
	for _, o := range objects {
		// clusterctl would add this label, by which a kind is traced to its controller.
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{kube.ProviderLabel: p.Component}))
		apiGroup := o.GroupVersionKind().Group
		switch {
		case o.GetKind() == "Deployment":
		case o.GetKind() == "Service", apiGroup == "cert-manager.io", apiGroup == "monitoring.coreos.com":
			// Nothing here would act on these.
		case o.GetKind() == "Namespace":
			namespaces = append(namespaces, o)
		default:
			c.redirectWebhooks(o, webhookAddress)
			others = append(others, o)
		}
	}
	return append(namespaces, others...), nil
}

// addManagers adds a program for each of a provider's Deployments, and returns where its webhooks are served.
func (c *cluster) addManagers(
	ctx context.Context, p install.Provider, objects []*unstructured.Unstructured,
) (webhookAddress string, err error) {
	before := len(c.managers)
	for _, o := range objects {
		if o.GetKind() != "Deployment" {
			continue
		}
		po, err := pod.Read(o, objects)
		if err != nil {
			return "", err
		}
		// The user's binary is the manager's, and can take the place of no other container.
		if po == nil || (p.Own != nil && !po.IsManager()) {
			continue
		}
		m, err := c.newManager(ctx, p, po)
		if err != nil {
			return "", err
		}
		c.managers = append(c.managers, m)
		webhookAddress = cmp.Or(webhookAddress, m.webhookAddress)
	}
	if len(c.managers) == before {
		return "", errors.New("no Deployment has a container named manager")
	}
	return webhookAddress, nil
}

// redirectWebhooks has an object's webhooks call an address in place of their Services.
func (c *cluster) redirectWebhooks(o *unstructured.Unstructured, address string) {
	for _, config := range install.WebhookClientConfigs(o) {
		if config["service"] == nil {
			continue
		}
		path, _, _ := unstructured.NestedString(config, "service", "path")
		delete(config, "service")
		config["url"] = "https://" + address + path
		config["caBundle"] = base64.StdEncoding.EncodeToString(c.authority.Cert)
	}
}
