package local

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	clusterctlconfig "sigs.k8s.io/cluster-api/cmd/clusterctl/config"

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
	installs, installing := errgroup.WithContext(ctx)
	var movable []install.Provider
	namespaces := map[string]string{}
	for _, p := range c.layout.Install {
		if holdsState(p) && c.site != "" {
			continue // Its clusters cannot leave it.
		}
		objects, managers, err := c.prepareProvider(ctx, p, c.site == "")
		if err != nil {
			return err
		}
		if !holdsState(p) {
			movable = append(movable, p)
			namespaces[p.Component] = managers[0].namespace
		}
		installs.Go(func() error { return install.Create(installing, c.client, objects) })
	}
	if err := installs.Wait(); err != nil {
		return err
	}
	return c.listForClusterctl(ctx, movable, namespaces)
}

// prepareProvider adds a provider's programs to the cluster, and returns them with the objects to create.
// A program that is no manager, such as a simulated cloud, must run only once: isFirst says whether this is the time.
func (c *cluster) prepareProvider(
	ctx context.Context, p install.Provider, isFirst bool,
) ([]*unstructured.Unstructured, []*manager, error) {
	objects, err := template.Render(p.Components, c.layout.lookup)
	if err != nil {
		return nil, nil, fmt.Errorf("the manifests of %s: %w", p.Component, err)
	}
	c.redactor.Add(redact.SecretData(objects...)...)
	managers, err := c.addManagers(ctx, p, objects, isFirst)
	if err != nil {
		return nil, nil, fmt.Errorf("the manifests of %s: %w", p.Component, err)
	}
	var webhookAddress string
	for _, m := range managers {
		webhookAddress = cmp.Or(webhookAddress, m.webhookAddress)
	}
	return c.adapt(p, objects, webhookAddress), managers, nil
}

// listForClusterctl makes the Provider objects by which a move finds the Secrets of identities, and checks its target.
func (c *cluster) listForClusterctl(
	ctx context.Context, providers []install.Provider, namespaces map[string]string,
) error {
	crds, err := kube.Parse(clusterctlconfig.ClusterctlAPIManifest)
	if err != nil {
		return fmt.Errorf("reading clusterctl's CRD: %w", err)
	}
	if err := install.Create(ctx, c.client, crds); err != nil {
		return err
	}
	var objects []*unstructured.Unstructured
	for _, p := range providers {
		version, _ := semver.ParseTolerant(p.Version) // A profile need give none, which is v0.0.0.
		o := &unstructured.Unstructured{
			Object: map[string]any{"providerName": p.Name, "type": p.Type, "version": "v" + version.String()},
		}
		o.SetGroupVersionKind(clusterctlv1.GroupVersion.WithKind("Provider"))
		o.SetNamespace(namespaces[p.Component])
		o.SetName(p.Component)
		objects = append(objects, o)
	}
	// Discovery follows a new CRD by a moment.
	backoff := wait.Backoff{Steps: 100, Duration: pollEvery}
	return retry.OnError(backoff, meta.IsNoMatchError, func() error { return install.Create(ctx, c.client, objects) })
}

// adapt returns those of a provider's objects that are to be created, with the namespaces first.
func (c *cluster) adapt(
	p install.Provider, objects []*unstructured.Unstructured, webhookAddress string,
) []*unstructured.Unstructured {
	var namespaces, others []*unstructured.Unstructured
	for _, o := range objects {
		// clusterctl would add these. By one a kind is traced to its controller, and without the other it is not moved.
		added := labels.Set{kube.ProviderLabel: p.Component, clusterctlv1.ClusterctlLabel: ""}
		o.SetLabels(labels.Merge(o.GetLabels(), added))
		apiGroup := o.GroupVersionKind().Group
		switch {
		case o.GetKind() == "Deployment":
		case o.GetKind() == "Service", apiGroup == "cert-manager.io", apiGroup == "monitoring.coreos.com":
			// Nothing here would act on these.
		case o.GetKind() == "Namespace":
			namespaces = append(namespaces, o)
		default:
			if c.layout.StorageVersionsOnly && p.Own == nil {
				install.KeepStorageVersionOnly(o)
			}
			c.redirectWebhooks(o, webhookAddress)
			others = append(others, o)
		}
	}
	return append(namespaces, others...)
}

// addManagers adds a program for each of a provider's Deployments.
func (c *cluster) addManagers(
	ctx context.Context, p install.Provider, objects []*unstructured.Unstructured, isFirst bool,
) ([]*manager, error) {
	// The user's binary is the manager's, and can take the place of no other container.
	onlyManagers := p.Own != nil || !isFirst
	var added []*manager
	for _, o := range objects {
		if o.GetKind() != "Deployment" {
			continue
		}
		po, err := pod.Read(o, objects)
		if err != nil {
			return nil, err
		}
		if po == nil || (onlyManagers && !po.IsManager()) {
			continue
		}
		m, err := c.newManager(ctx, p, po)
		if err != nil {
			return nil, err
		}
		added = append(added, m)
		c.mu.Lock()
		c.managers = append(c.managers, m)
		c.mu.Unlock()
	}
	if len(added) == 0 {
		return nil, errors.New("no Deployment has a container named manager")
	}
	return added, nil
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
