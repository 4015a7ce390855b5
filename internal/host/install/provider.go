package install

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/blang/semver/v4"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capsize-e2e/capsize/internal/capiversion"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// metadataFormat is clusterctl's metadata for a provider with one release series.
const metadataFormat = `apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries: [{major: %d, minor: %d, contract: %s}]
`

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
	// Next is a newer build, if there is one.
	Next *Provider
	// Origin has the version of what runs, which for a user's binary need not be that of the manifests.
	Origin hostapi.Origin
}

// NewProvider fills in what follows from a provider's name, type and version.
func NewProvider(name, providerType, version, contract string) Provider {
	component := clusterctlv1.ManifestLabel(name, clusterctlv1.ProviderType(providerType))
	release, _ := semver.ParseTolerant(version)
	return Provider{
		Name:      name,
		Type:      providerType,
		Component: component,
		Version:   version,
		Role:      roleOf(name, clusterctlv1.ProviderType(providerType)),
		Metadata:  fmt.Appendf(nil, metadataFormat, release.Major, release.Minor, cmp.Or(contract, kube.CoreVersion)),
		Origin:    hostapi.Origin{Component: component, Version: version},
	}
}

func roleOf(name string, providerType clusterctlv1.ProviderType) string {
	switch providerType {
	case clusterctlv1.CoreProviderType:
		return "core"
	case clusterctlv1.BootstrapProviderType:
		return "bootstrap"
	case clusterctlv1.ControlPlaneProviderType:
		return "control-plane"
	default:
		return name
	}
}

// Pinned returns one of Cluster API's own providers. It has a binary only if the user's folder does.
func Pinned(ctx context.Context, store *assets.Store, m assets.Manager) (Provider, error) {
	components, err := store.Components(ctx, m)
	if err != nil {
		return Provider{}, fmt.Errorf("reading the manifests of %s: %w", m.Name, err)
	}
	p := NewProvider(m.Provider, m.Type, m.Release.Version(), capiversion.Contract(m.Release.Version()))
	p.Components = components
	p.Binary = store.Override(m.Name)
	p.Origin.Source = hostapi.FromPins
	p.Origin.Manifests = store.Override(m.ManifestsName())
	if p.Binary != "" {
		p.Origin.Source = hostapi.FromBinaries
		p.Origin.Path = p.Binary
		p.Origin.Version = m.Version(p.Binary)
	}
	return p, nil
}

// FromProfile reads the manifests of a user's manager, from a file or a kustomization.
func FromProfile(m hostapi.Manager) (Provider, error) {
	p := NewProvider(m.Name, m.Type, m.Version, "")
	components, err := readFileOrKustomization(m.Manifests)
	if err != nil {
		return Provider{}, fmt.Errorf("reading the manifests of %s: %w", p.Component, err)
	}
	p.Components = components
	p.Binary = m.Binary
	p.Own = &m
	p.Origin.Source = hostapi.FromProfile
	p.Origin.Path = m.Binary
	p.Origin.Manifests = m.Manifests
	if m.Next == nil {
		return p, nil
	}
	newer := m
	newer.Binary = m.Next.Binary
	newer.Manifests = m.Next.Manifests
	newer.Next = nil
	next, err := FromProfile(newer)
	p.Next = &next
	return p, err
}

func readFileOrKustomization(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return assets.Kustomize(path)
	}
	return yamlfile.ReadFile(path)
}

// CRDs names those in the manifests. Manifests that do not parse have none: installing them says why.
func (p Provider) CRDs() []string {
	text, _, _ := template.Sketch(p.Components, func(string) (string, bool) { return "", false })
	objects, _ := kube.Parse(text)
	var names []string
	for _, o := range objects {
		if isCRD(o) {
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
