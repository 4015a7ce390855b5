package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// A Kind is something that a cluster can list, at its preferred version.
type Kind struct {
	Name       string
	Resource   schema.GroupVersionResource
	Namespaced bool
	// Custom marks a kind with a CRD, and Provided one whose CRD is part of Cluster API or a provider.
	Custom, Provided bool
}

// Qualified returns Kind.group.
func (k Kind) Qualified() string { return k.Name + "." + k.Resource.Group }

// Discover lists a cluster's kinds.
func Discover(ctx context.Context, config *rest.Config) ([]Kind, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lists, err := discoverer.ServerPreferredResources()
	// An aggregated API that is down, such as a metrics server, stores nothing of a cluster's.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering the kinds on %s: %w", config.Host, err)
	}
	lister, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	crds, err := lister.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing CRDs: %w", err)
	}
	provided := map[string]bool{}
	for _, crd := range crds.Items {
		provided[crd.Name] = strings.HasSuffix(crd.Name, CoreGroup)
		for label := range crd.Labels {
			provided[crd.Name] = provided[crd.Name] || strings.HasPrefix(label, CoreGroup+"/")
		}
	}
	var kinds []Kind
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			if slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch") {
				k := Kind{Name: r.Kind, Resource: version.WithResource(r.Name), Namespaced: r.Namespaced}
				k.Provided, k.Custom = provided[k.Resource.GroupResource().String()]
				kinds = append(kinds, k)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.Qualified(), b.Qualified()) })
	return kinds, nil
}
