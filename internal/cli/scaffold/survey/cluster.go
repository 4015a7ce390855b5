package survey

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// A clusterTemplate is a source that makes one whole cluster.
type clusterTemplate struct {
	*source
	cluster *unstructured.Unstructured
	// class is the file of the ClusterClass that the template names and does not hold.
	class *source
}

// asTemplate returns nil unless the source has a Cluster named ${CLUSTER_NAME}, and all that this refers to.
func (r *repository) asTemplate(s *source) *clusterTemplate {
	clusters := only(s.ofKind("Cluster"), func(o *unstructured.Unstructured) bool {
		return o.GroupVersionKind().Group == "cluster.x-k8s.io" && o.GetName() == marker("CLUSTER_NAME")
	})
	if len(clusters) != 1 {
		return nil
	}
	t := &clusterTemplate{source: s, cluster: clusters[0]}
	if t.isTopology() && !s.hasKind("ClusterClass") {
		t.class = r.classFor(t)
		if t.class == nil {
			return nil
		}
	}
	if !t.holds("infrastructureRef", "Cluster") || !t.holds("controlPlaneRef", "ControlPlane") {
		return nil
	}
	return t
}

// holds reports whether the template has the object that a field of its Cluster refers to, if it refers to one.
func (t *clusterTemplate) holds(field, kindSuffix string) bool {
	kind := kube.String(t.cluster, "spec", field, "kind")
	if kind == "" || t.hasKind(kind) {
		return true
	}
	if !t.isKustomization {
		return false
	}
	// An overlay may patch the kind into a Cluster that several flavors share. Do as it would.
	for _, o := range t.objects {
		if o != t.cluster && strings.HasSuffix(o.GetKind(), kindSuffix) {
			patched := t.cluster.DeepCopy()
			t.objects[slices.Index(t.objects, t.cluster)] = patched
			t.cluster = patched
			return unstructured.SetNestedField(patched.Object, o.GetKind(), "spec", field, "kind") == nil
		}
	}
	return false
}

// className reads the Cluster on either contract. It may be a marker.
func (t *clusterTemplate) className() string {
	return cmp.Or(
		kube.String(t.cluster, "spec", "topology", "classRef", "name"),
		kube.String(t.cluster, "spec", "topology", "class"),
	)
}

func (t *clusterTemplate) isTopology() bool { return t.className() != "" }

func (t *clusterTemplate) hasWorkers() bool {
	return t.hasKind("MachineDeployment") || kube.Has(t.cluster, "spec", "topology", "workers", "machineDeployments")
}

// runsInMemory holds for a cluster on the in-memory backend of Cluster API's own development provider.
func (t *clusterTemplate) runsInMemory() bool {
	return slices.ContainsFunc(t.allObjects(), func(o *unstructured.Unstructured) bool {
		return o.GetKind() == "DevMachineTemplate" && kube.Has(o, "spec", "template", "spec", "backend", "inMemory")
	})
}

func (t *clusterTemplate) allObjects() []*unstructured.Unstructured {
	if t.class == nil {
		return t.objects
	}
	return slices.Concat(t.objects, t.class.objects)
}

func (t *clusterTemplate) kinds() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, o := range t.allObjects() {
		if kind := o.GroupVersionKind().GroupKind(); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// classFor returns the file with a template's ClusterClass, or nil.
func (r *repository) classFor(t *clusterTemplate) *source {
	var matching []string
	for _, name := range r.classes {
		if isForTests(name) != isForTests(t.path) {
			continue
		}
		file := source{objects: r.objectsIn(name)}
		classes := file.ofKind("ClusterClass")
		if len(classes) == 0 || file.hasKind("Cluster") {
			continue
		}
		if classes[0].GetName() == t.className() || marked.MatchString(t.className()) {
			matching = append(matching, name)
		}
	}
	if len(matching) == 0 {
		return nil
	}
	// Variants of a class share its name. Their files are told apart by the words that they share with a template's.
	best := slices.MaxFunc(matching, func(a, b string) int { return likeness(a, t.path) - likeness(b, t.path) })
	return r.file(best)
}

// likeness counts the words of one path that another has, less those that it lacks.
func likeness(name, other string) int {
	score := 0
	for word := range strings.SplitSeq(cleanName(name), "-") {
		if hasWords(other, word) {
			score++
		} else {
			score--
		}
	}
	return score
}
