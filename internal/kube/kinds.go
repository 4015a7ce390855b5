package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/yamlfile"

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
	// Custom marks a kind with a CRD.
	Custom bool
	// Provided marks a kind whose CRD is part of Cluster API or a provider.
	Provided bool
	// Provider is the component that its CRD is labelled with.
	Provider string
}

// Qualified returns Kind.group.
func (k Kind) Qualified() string { return k.Name + "." + k.Resource.Group }

// FindKind returns the kind that is written KIND or KIND.GROUP. KIND alone prefers the core group.
func FindKind(kinds []Kind, written string) (Kind, error) {
	var matches []Kind
	var valid, choices []string
	for _, kind := range kinds {
		if kind.Qualified() == written || kind.Qualified() == written+"." {
			return kind, nil
		}
		if kind.Name == written {
			matches = append(matches, kind)
			choices = append(choices, kind.Qualified())
		}
		valid = append(valid, kind.Name, kind.Qualified())
	}
	switch len(matches) {
	case 0:
		return Kind{}, yamlfile.Unknown("kind", written, valid)
	case 1:
		return matches[0], nil
	}
	return Kind{}, fmt.Errorf("several groups have the kind %s; write %s", written, strings.Join(choices, " or "))
}

// ErrNoCRDs is wrapped when the CRDs cannot be listed.
var ErrNoCRDs = errors.New("listing CRDs")

// Discover lists a cluster's kinds, and the API groups that did not answer. With ErrNoCRDs it still
// returns them, and tells custom kinds by their group.
func Discover(ctx context.Context, config *rest.Config) (kinds []Kind, silent []string, err error) {
	kinds, silent, err = WatchableKinds(config)
	if err != nil {
		return nil, nil, err
	}
	lister, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	resource := schema.GroupVersionResource{
		Group:    "apiextensions.k8s.io",
		Version:  "v1",
		Resource: "customresourcedefinitions",
	}
	crds, err := lister.Resource(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		classifyByGroup(kinds)
		return kinds, silent, fmt.Errorf("%w: %w", ErrNoCRDs, err)
	}
	classifyByCRD(kinds, crds.Items)
	return kinds, silent, nil
}

// WatchableKinds returns, in order, the kinds that can be listed and watched, and the groups that did not answer.
func WatchableKinds(config *rest.Config) (kinds []Kind, silent []string, err error) {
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

	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range list.APIResources {
			if !slices.Contains(r.Verbs, "list") || !slices.Contains(r.Verbs, "watch") {
				continue
			}
			kind := Kind{Name: r.Kind, Resource: version.WithResource(r.Name), Namespaced: r.Namespaced}
			kinds = append(kinds, kind)
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.Qualified(), b.Qualified()) })
	return kinds, silent, nil
}

func classifyByCRD(kinds []Kind, crds []metav1.PartialObjectMetadata) {
	byName := map[string]metav1.ObjectMeta{}
	for _, crd := range crds {
		byName[crd.Name] = crd.ObjectMeta
	}
	for i := range kinds {
		kind := &kinds[i]
		crd, ok := byName[kind.Resource.GroupResource().String()]
		if !ok {
			continue
		}
		kind.Custom = true
		kind.Provided = isProvided(crd)
		kind.Provider = crd.Labels[ProviderLabel]
	}
}

// isProvided holds for a CRD that is in one of Cluster API's groups, or has one of its labels.
func isProvided(crd metav1.ObjectMeta) bool {
	for label := range crd.Labels {
		if strings.HasPrefix(label, CoreGroup+"/") {
			return true
		}
	}
	return strings.HasSuffix(crd.Name, CoreGroup)
}

func classifyByGroup(kinds []Kind) {
	for i := range kinds {
		kinds[i].Custom = !IsBuiltInGroup(kinds[i].Resource.Group)
	}
}

// IsBuiltInGroup holds for an API group that, by its name, is Kubernetes' own.
func IsBuiltInGroup(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

// ListMetadata lists a kind's objects with nothing but their metadata.
func ListMetadata(
	ctx context.Context, lister metadata.Interface, kind Kind, namespace string,
) ([]*unstructured.Unstructured, error) {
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
		fields["apiVersion"] = kind.Resource.GroupVersion().String()
		fields["kind"] = kind.Name
		objects = append(objects, &unstructured.Unstructured{Object: fields})
	}
	return objects, nil
}
