package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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
	// Provider is the component that its CRD is labelled with.
	Provider string
}

// Qualified returns Kind.group.
func (k Kind) Qualified() string { return k.Name + "." + k.Resource.Group }

// ErrNoCRDs is wrapped when the CRDs cannot be listed.
var ErrNoCRDs = errors.New("listing CRDs")

// Discover lists a cluster's kinds, and the API groups that did not answer. With ErrNoCRDs it still
// returns them, and tells custom kinds by their group.
func Discover(ctx context.Context, config *rest.Config) (kinds []Kind, silent []string, err error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	lists, err := discoverer.ServerPreferredResources()
	// An aggregated API that is down, such as a metrics server, must not stop a run.
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, nil, fmt.Errorf("discovering the kinds on %s: %w", config.Host, err)
	}
	for version := range failed {
		silent = append(silent, version.String())
	}
	slices.Sort(silent)
	lister, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	crds, crdErr := lister.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}).List(ctx, metav1.ListOptions{})
	if crdErr != nil {
		crds, crdErr = &metav1.PartialObjectMetadataList{}, fmt.Errorf("%w: %w", ErrNoCRDs, crdErr)
	}
	provided, providers := map[string]bool{}, map[string]string{}
	for _, crd := range crds.Items {
		provided[crd.Name], providers[crd.Name] = strings.HasSuffix(crd.Name, CoreGroup), crd.Labels[ProviderLabel]
		for label := range crd.Labels {
			provided[crd.Name] = provided[crd.Name] || strings.HasPrefix(label, CoreGroup+"/")
		}
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range list.APIResources {
			if slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch") {
				k := Kind{Name: r.Kind, Resource: version.WithResource(r.Name), Namespaced: r.Namespaced}
				k.Provided, k.Custom = provided[k.Resource.GroupResource().String()]
				if k.Provider = providers[k.Resource.GroupResource().String()]; crdErr != nil {
					k.Custom = strings.Contains(version.Group, ".") && !strings.HasSuffix(version.Group, ".k8s.io")
				}
				kinds = append(kinds, k)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.Qualified(), b.Qualified()) })
	return kinds, silent, crdErr
}

// ListMetadata lists a kind's objects with nothing but their metadata.
func ListMetadata(ctx context.Context, lister metadata.Interface, kind Kind, namespace string) ([]*unstructured.Unstructured, error) {
	list, err := lister.Resource(kind.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, item := range list.Items {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&item)
		if err != nil {
			return nil, err
		}
		fields["apiVersion"], fields["kind"] = kind.Resource.GroupVersion().String(), kind.Name
		objects = append(objects, &unstructured.Unstructured{Object: fields})
	}
	return objects, nil
}
