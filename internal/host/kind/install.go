package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// certManagerCRD is for clusterctl, which goes on only once it can create an Issuer and a Certificate.
const certManagerCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {plural: %[1]s, kind: %s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---`

// install builds a local repository, in the run's private folder, and has clusterctl install from it.
func (c *cluster) install(ctx context.Context) error {
	if slices.Contains(c.Providers, vspheresim.Provider) {
		if err := c.routeSimulatedNetwork(ctx); err != nil {
			return err
		}
	}
	crds, err := kube.Parse(fmt.Appendf(fmt.Appendf(nil, certManagerCRD, "issuers", "Issuer"), certManagerCRD, "certificates", "Certificate"))
	if err != nil {
		return err
	}
	if err := install.Create(ctx, c.client, crds); err != nil {
		return err
	}

	// Settings held in memory keep the user's own clusterctl folder out of it.
	settings := config.NewMemoryReader()
	options := clusterctl.InitOptions{Kubeconfig: clusterctl.Kubeconfig{Path: c.kubeconfig()}}
	for _, p := range c.Install {
		if err := c.publish(p, settings, &options); err != nil {
			return fmt.Errorf("%s: %w", p.Component, err)
		}
	}
	if err := settings.Init(ctx, ""); err != nil {
		return err
	}
	settings.Set(config.CertManagerConfigKey, `{"externallyProvisioned": "true"}`)
	settings.Set("overridesFolder", filepath.Join(c.Dir, "no-overrides"))
	configuration, err := config.New(ctx, "", config.InjectReader(settings))
	if err != nil {
		return err
	}
	installer, err := clusterctl.New(ctx, "", clusterctl.InjectConfig(configuration))
	if err != nil {
		return err
	}
	_, err = installer.Init(ctx, options)
	return err
}

func (c *cluster) publish(p install.Provider, settings *config.MemoryReader, options *clusterctl.InitOptions) error {
	objects, err := template.Render(p.Components, template.Variables(c.Variables).Lookup)
	if err != nil {
		return err
	}
	c.redactor.Add(redact.SecretData(objects...)...)
	if objects, err = issueCertificates(objects); err != nil {
		return err
	}
	var components []byte
	for _, o := range objects {
		if o.GetKind() == "Deployment" {
			c.pods.managers = append(c.pods.managers, manager{role: p.Role, namespace: o.GetNamespace(), name: o.GetName()})
			useImages(o, p.Image)
		}
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return err
		}
		// clusterctl substitutes variables again, and reads $$ as $.
		components = slices.Concat(components, []byte("---\n"), bytes.ReplaceAll(document, []byte("$"), []byte("$$")))
	}
	dir := filepath.Join(c.Dir, "repository", p.Component, p.Version)
	path := filepath.Join(dir, "components.yaml")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, components, 0o600), os.WriteFile(filepath.Join(dir, "metadata.yaml"), p.Metadata, 0o600)); err != nil {
		return err
	}
	if _, err := settings.AddProvider(p.Name, clusterctlv1.ProviderType(p.Type), path); err != nil {
		return err
	}
	name := p.Name + ":" + p.Version
	list, ok := map[clusterctlv1.ProviderType]*[]string{
		clusterctlv1.BootstrapProviderType:        &options.BootstrapProviders,
		clusterctlv1.ControlPlaneProviderType:     &options.ControlPlaneProviders,
		clusterctlv1.InfrastructureProviderType:   &options.InfrastructureProviders,
		clusterctlv1.IPAMProviderType:             &options.IPAMProviders,
		clusterctlv1.RuntimeExtensionProviderType: &options.RuntimeExtensionProviders,
		clusterctlv1.AddonProviderType:            &options.AddonProviders,
	}[clusterctlv1.ProviderType(p.Type)]
	if ok {
		*list = append(*list, name)
	} else {
		options.CoreProvider = name
	}
	return nil
}

// useImages lets a Deployment run images that were loaded into the node, and gives its manager one, if named.
func useImages(deployment *unstructured.Unstructured, image string) {
	field, _, _ := unstructured.NestedFieldNoCopy(deployment.Object, "spec", "template", "spec", "containers")
	containers, _ := field.([]any)
	for _, item := range containers {
		if container, ok := item.(map[string]any); ok {
			container["imagePullPolicy"] = string(corev1.PullIfNotPresent)
			if image != "" && container["name"] == "manager" {
				container["image"] = image
			}
		}
	}
}
