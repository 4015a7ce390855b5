package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// manifests are a source that installs one provider's manager.
type manifests struct {
	*source
	providerType clusterctlv1.ProviderType
	// labelledName is the provider's name in its label, if it has one.
	labelledName string
	// kinds are those of its CRDs.
	kinds []schema.GroupKind
	// program is the name of the manager's executable in its image, if the manifests give it.
	program string
	// managerContainers counts the containers that Capsize would run the binary in place of.
	managerContainers int
}

// allManifests returns every source outside the tests that installs one provider, whether or not it is a copy.
func (r *repository) allManifests() []*manifests {
	var sources []*source
	for _, dir := range r.kustomizations {
		if !isForTests(dir) {
			sources = append(sources, r.kustomization(dir))
		}
	}
	for _, name := range r.deployments {
		if !isForTests(name) {
			sources = append(sources, r.file(name))
		}
	}
	var all []*manifests
	for _, s := range sources {
		if m := asManifests(s); m != nil {
			all = append(all, m)
		}
	}
	return all
}

// asManifests returns nil unless the source installs exactly one provider.
func asManifests(s *source) *manifests {
	m := &manifests{source: s}
	var labels []string
	hasContainers := false
	for _, deployment := range s.ofKind("Deployment") {
		containers, _, _ := unstructured.NestedSlice(deployment.Object, "spec", "template", "spec", "containers")
		hasContainers = hasContainers || len(containers) > 0
		m.addContainers(containers)
		label := cmp.Or(s.providerLabel, deployment.GetLabels()[providerLabel])
		if label != "" && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	if !hasContainers || len(labels) > 1 {
		return nil
	}
	if len(labels) == 1 {
		m.providerType, m.labelledName = splitLabel(labels[0])
	}
	for _, crd := range s.ofKind("CustomResourceDefinition") {
		m.kinds = append(m.kinds, schema.GroupKind{
			Group: kube.String(crd, "spec", "group"),
			Kind:  kube.String(crd, "spec", "names", "kind"),
		})
	}
	if m.providerType == "" {
		m.providerType = typeOfKinds(m.kinds, len(labels) == 1)
	}
	if m.providerType == "" {
		return nil
	}
	return m
}

func (m *manifests) addContainers(containers []any) {
	for _, item := range containers {
		container, _ := item.(map[string]any)
		if container["name"] != install.ManagerContainer {
			continue
		}
		m.managerContainers++
		command, _, _ := unstructured.NestedStringSlice(container, "command")
		if len(command) > 0 {
			m.program = path.Base(command[0])
		}
	}
}

// ownManifests leaves out the copies of other providers' manifests.
func (r *repository) ownManifests(all []*manifests) []*manifests {
	names := r.names()
	// The surest sign comes first.
	signs := []func(*manifests) bool{
		func(m *manifests) bool { return r.code.declaresAny(m.kinds) },
		func(m *manifests) bool {
			return slices.ContainsFunc(names, func(name string) bool { return hasWords(name, m.labelledName) })
		},
		// Released manifests have the label, so those without one were written here.
		func(m *manifests) bool { return m.labelledName == "" },
	}
	for _, sign := range signs {
		if own := only(all, sign); len(own) > 0 {
			return prefer(own, (*manifests).isProduct)
		}
	}
	// A provider that is not written in Go still keeps its manifests in parts, and a release is one file.
	return only(all, func(m *manifests) bool { return m.isProduct() && !r.includesRelease(m) })
}

func (m *manifests) isProduct() bool { return isProduct(m.path) }

// includesRelease holds if one file has both the Deployment and the CRDs.
func (r *repository) includesRelease(m *manifests) bool {
	return slices.ContainsFunc(m.files, func(name string) bool {
		file := source{objects: r.objectsIn(name)}
		return file.hasKind("Deployment") && file.hasKind("CustomResourceDefinition")
	})
}

// bestManifests picks among those for one type of provider.
func bestManifests(candidates []*manifests) *manifests {
	candidates = prefer(candidates,
		func(m *manifests) bool { return len(m.kinds) > 0 },
		func(m *manifests) bool { return m.managerContainers == 1 },
		func(m *manifests) bool { return m.labelledName != "" },
		// A rendered file may be older than the source.
		func(m *manifests) bool { return m.isKustomization },
		func(m *manifests) bool { return path.Base(m.path) == "default" },
		func(m *manifests) bool { return len(m.problems) == 0 },
		func(m *manifests) bool { return !isForDevelopment(m.path) },
	)
	// A base has fewer objects than the overlay that completes it.
	return slices.MaxFunc(candidates, func(a, b *manifests) int { return len(a.objects) - len(b.objects) })
}

func isForDevelopment(name string) bool {
	words := strings.Split(cleanName(name), "-")
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"dev", "development", "debug", "tilt", "test", "tests", "e2e"}, word)
	})
}
