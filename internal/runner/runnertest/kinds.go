package runnertest

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	coreAPI  = "cluster.x-k8s.io/v1beta2"
	infraAPI = "infrastructure.cluster.x-k8s.io/v1beta2"
)

// An apiGroup is one version of a group, with its kinds.
type apiGroup struct {
	version                   string
	namespaced, clusterScoped []string
}

// apiGroups lists what the clusters serve. A test that needs another kind adds it here.
func apiGroups() []apiGroup {
	admissionKinds := []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}
	return []apiGroup{
		{"v1", []string{"Secret", "ConfigMap", "Pod"}, []string{"Namespace", "Node"}},
		{"apps/v1", []string{"Deployment"}, nil},
		{"policy/v1", []string{"PodDisruptionBudget"}, nil},
		{"apiextensions.k8s.io/v1", nil, []string{"CustomResourceDefinition"}},
		{"admissionregistration.k8s.io/v1", nil, admissionKinds},
		{coreAPI, []string{"Cluster", "MachineDeployment", "MachineSet", "Machine", "MachineHealthCheck"}, nil},
		{infraAPI, []string{"TestCluster", "TestMachine"}, nil},
	}
}

func (g apiGroup) groupVersion() schema.GroupVersion {
	return schema.FromAPIVersionAndKind(g.version, "").GroupVersion()
}

func (g apiGroup) resources() []metav1.APIResource {
	var resources []metav1.APIResource
	for _, kind := range slices.Concat(g.namespaced, g.clusterScoped) {
		plural, _ := meta.UnsafeGuessKindToResource(g.groupVersion().WithKind(kind))
		resources = append(resources, metav1.APIResource{
			Name:       plural.Resource,
			Kind:       kind,
			Namespaced: slices.Contains(g.namespaced, kind),
			Verbs:      []string{"get", "list", "watch", "create", "patch", "delete"},
		})
	}
	return resources
}

// kindOf returns the kind that a resource holds.
func kindOf(resource string) (kind schema.GroupVersionKind, served bool) {
	for _, group := range apiGroups() {
		for _, r := range group.resources() {
			if r.Name == resource {
				return group.groupVersion().WithKind(r.Kind), true
			}
		}
	}
	return kind, false
}

// installCRDs lets the runner tell Cluster API's kinds from Kubernetes' own.
func installCRDs(store *Store) {
	for _, group := range apiGroups() {
		if group.version != coreAPI && group.version != infraAPI {
			continue
		}
		for _, r := range group.resources() {
			name := r.Name + "." + group.groupVersion().Group
			store.Create(NewObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name))
		}
	}
}

func serveDiscovery(w http.ResponseWriter, path string) {
	if path == "/api" {
		reply(w, http.StatusOK, metav1.APIVersions{Versions: []string{"v1"}})
		return
	}
	var groups metav1.APIGroupList
	for _, group := range apiGroups() {
		if path == "/api/"+group.version || path == "/apis/"+group.version {
			resources := metav1.APIResourceList{GroupVersion: group.version, APIResources: group.resources()}
			reply(w, http.StatusOK, resources)
			return
		}
		name, version, named := strings.Cut(group.version, "/")
		if named {
			only := metav1.GroupVersionForDiscovery{GroupVersion: group.version, Version: version}
			groups.Groups = append(groups.Groups, metav1.APIGroup{
				Name:             name,
				Versions:         []metav1.GroupVersionForDiscovery{only},
				PreferredVersion: only,
			})
		}
	}
	reply(w, http.StatusOK, groups)
}
