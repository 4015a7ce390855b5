package install

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/blang/semver/v4"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Provider is something to install in a management cluster.
type Provider struct {
	// Name and Type are clusterctl's, and Component joins them, as known issues do.
	Name, Type, Component, Version string
	// Role is what faults call its manager.
	Role string
	// Components holds its manifests, with clusterctl's variables still in them.
	Components, Metadata []byte
	// Binary is for the local backend. Image, if set, replaces the one in the manifests.
	Binary, Image string
	// Own is set for a user's manager.
	Own *hostapi.Manager
	// Origin has the version of what runs, which for a user's binary need not be that of the manifests.
	Origin hostapi.Origin
}

// NewProvider fills in what follows from a provider's name, type and version.
func NewProvider(name, providerType, version, contract string) Provider {
	p := Provider{Name: name, Type: providerType, Version: version, Component: clusterctlv1.ManifestLabel(name, clusterctlv1.ProviderType(providerType))}
	p.Role = cmp.Or(map[string]string{"CoreProvider": "core", "BootstrapProvider": "bootstrap", "ControlPlaneProvider": "control-plane"}[providerType], name)
	p.Origin = hostapi.Origin{Component: p.Component, Version: version}
	release, _ := semver.ParseTolerant(version)
	p.Metadata = fmt.Appendf(nil, "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries: [{major: %d, minor: %d, contract: %s}]\n",
		release.Major, release.Minor, cmp.Or(contract, "v1beta2"))
	return p
}

// Pinned returns one of Cluster API's own providers. It has a binary only if the user's folder does.
func Pinned(ctx context.Context, store *assets.Store, m assets.Manager) (p Provider, err error) {
	p = NewProvider(m.Provider, m.Type, assets.ClusterAPIVersion, "")
	if p.Components, err = store.Components(ctx, m); err != nil {
		return p, fmt.Errorf("reading the manifests of %s: %w", m.Name, err)
	}
	p.Origin.Source, p.Origin.Manifests = hostapi.FromPins, store.UsersOwn(m.ManifestsName())
	if p.Binary = store.UsersOwn(m.Name); p.Binary != "" {
		p.Origin.Source, p.Origin.Path = hostapi.FromBinaries, p.Binary
		p.Origin.Version = m.Version(p.Binary)
	}
	return p, nil
}

// Own reads the manifests of a user's manager, from a file or a kustomization.
func Own(m hostapi.Manager) (p Provider, err error) {
	p = NewProvider(m.Name, m.Type, m.Version, "")
	p.Binary, p.Own = m.Binary, &m
	p.Origin.Source, p.Origin.Path, p.Origin.Manifests = hostapi.FromProfile, m.Binary, m.Manifests
	if info, statErr := os.Stat(m.Manifests); statErr == nil && info.IsDir() {
		p.Components, err = assets.Kustomize(m.Manifests)
	} else {
		p.Components, err = yamlfile.ReadFile(m.Manifests)
	}
	if err != nil {
		return p, fmt.Errorf("reading the manifests of %s: %w", p.Component, err)
	}
	return p, nil
}

// CRDs names those in the manifests. Manifests that do not parse have none: installing them says why.
func (p Provider) CRDs() (names []string) {
	text, _, _ := template.Sketch(p.Components, func(string) (string, bool) { return "", false })
	objects, _ := kube.Parse(text)
	for _, o := range objects {
		if o.GetKind() == "CustomResourceDefinition" {
			names = append(names, o.GetName())
		}
	}
	return names
}

// Describe returns what a host tells runners about its providers.
func Describe(providers []Provider) hostapi.Host {
	host := hostapi.Host{Versions: map[string]string{}}
	for _, p := range providers {
		host.Versions[p.Component] = p.Origin.Version
		host.Origins = append(host.Origins, p.Origin)
	}
	return host
}
