package kind

import (
	"bytes"
	"context"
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
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// install builds a local repository, in the run's private folder, and has clusterctl install from it.
func (c *cluster) install(ctx context.Context) error {
	if slices.Contains(c.Providers, vspheresim.Provider) {
		if err := c.routeSimulatedNetwork(ctx); err != nil {
			return err
		}
	}
	crds, err := certManagerCRDs()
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
		if err := c.publish(p, settings); err != nil {
			return fmt.Errorf("%s: %w", p.Component, err)
		}
		addToInit(&options, p)
	}
	installer, err := c.newClusterctl(ctx, settings)
	if err != nil {
		return err
	}
	_, err = installer.Init(ctx, options)
	return err
}

func (c *cluster) newClusterctl(ctx context.Context, settings *config.MemoryReader) (clusterctl.Client, error) {
	if err := settings.Init(ctx, ""); err != nil {
		return nil, err
	}
	settings.Set(config.CertManagerConfigKey, `{"externallyProvisioned": "true"}`)
	settings.Set("overridesFolder", filepath.Join(c.Dir, "no-overrides"))
	configuration, err := config.New(ctx, "", config.InjectReader(settings))
	if err != nil {
		return nil, err
	}
	return clusterctl.New(ctx, "", clusterctl.InjectConfig(configuration))
}

// publish writes a provider to the local repository, and tells clusterctl where it is.
func (c *cluster) publish(p install.Provider, settings *config.MemoryReader) error {
	components, err := c.render(p)
	if err != nil {
		return err
	}
	dir := filepath.Join(c.Dir, "repository", p.Component, p.Version)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(dir, "components.yaml")
	if err := os.WriteFile(path, components, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "metadata.yaml"), p.Metadata, 0o600); err != nil {
		return err
	}
	_, err = settings.AddProvider(p.Name, clusterctlv1.ProviderType(p.Type), path)
	return err
}

// render returns a provider's manifests as clusterctl is to read them, and notes its managers and Secrets.
func (c *cluster) render(p install.Provider) ([]byte, error) {
	objects, err := template.Render(p.Components, template.Variables(c.Variables).Lookup)
	if err != nil {
		return nil, err
	}
	c.redactor.Add(redact.SecretData(objects...)...)
	objects, err = issueCertificates(objects)
	if err != nil {
		return nil, err
	}
	var components bytes.Buffer
	for _, o := range objects {
		if o.GetKind() == "Deployment" {
			c.managers = append(c.managers, manager{
				role:      p.Role,
				component: p.Component,
				namespace: o.GetNamespace(),
				name:      o.GetName(),
			})
			useImages(o, p.Image)
		}
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		components.WriteString("---\n")
		// clusterctl substitutes variables again, and reads $$ as $.
		components.Write(bytes.ReplaceAll(document, []byte("$"), []byte("$$")))
	}
	return components.Bytes(), nil
}

// addToInit asks clusterctl to install a provider.
func addToInit(options *clusterctl.InitOptions, p install.Provider) {
	name := p.Name + ":" + p.Version
	switch clusterctlv1.ProviderType(p.Type) {
	case clusterctlv1.BootstrapProviderType:
		options.BootstrapProviders = append(options.BootstrapProviders, name)
	case clusterctlv1.ControlPlaneProviderType:
		options.ControlPlaneProviders = append(options.ControlPlaneProviders, name)
	case clusterctlv1.InfrastructureProviderType:
		options.InfrastructureProviders = append(options.InfrastructureProviders, name)
	case clusterctlv1.IPAMProviderType:
		options.IPAMProviders = append(options.IPAMProviders, name)
	case clusterctlv1.RuntimeExtensionProviderType:
		options.RuntimeExtensionProviders = append(options.RuntimeExtensionProviders, name)
	case clusterctlv1.AddonProviderType:
		options.AddonProviders = append(options.AddonProviders, name)
	default:
		options.CoreProvider = name
	}
}

// useImages lets a Deployment run images that were loaded into the node, and gives its manager one, if named.
func useImages(deployment *unstructured.Unstructured, image string) {
	field, _, _ := unstructured.NestedFieldNoCopy(deployment.Object, "spec", "template", "spec", "containers")
	containers, _ := field.([]any)
	for _, item := range containers {
		container, ok := item.(map[string]any)
		if !ok {
			continue
		}
		container["imagePullPolicy"] = string(corev1.PullIfNotPresent)
		if image != "" && container["name"] == install.ManagerContainer {
			container["image"] = image
		}
	}
}
