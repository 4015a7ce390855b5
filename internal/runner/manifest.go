package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// DefaultFlavor is the template of a scenario that names none.
const DefaultFlavor = "default"

// ClassPrefix starts the key of a template that holds a ClusterClass, as it starts the name of clusterctl's file.
const ClassPrefix = "clusterclass-"

// Render returns the objects that make some clusters of one shape. Those that they share, such as a
// ClusterClass, appear once. Variables without values are an *yamlfile.Missing.
func (p *Provider) Render(shape chaos.Shape, namespace string, clusters []string) ([]*unstructured.Unstructured, error) {
	flavor := cmp.Or(shape.Flavor, DefaultFlavor)
	var all []*unstructured.Unstructured
	for _, name := range clusters {
		objects, err := p.renderCluster(flavor, map[string]string{
			"CLUSTER_NAME":                name,
			"CAPSIZE_ENDPOINT_POLICY":     cmp.Or(p.Policy.Endpoint, policy.Recover),
			"NAMESPACE":                   namespace,
			"CONTROL_PLANE_MACHINE_COUNT": strconv.Itoa(ptr.Deref(shape.ControlPlaneMachines, 1)),
			"WORKER_MACHINE_COUNT":        strconv.Itoa(ptr.Deref(shape.WorkerMachines, 1)),
		})
		if err != nil {
			return nil, fmt.Errorf("the %s template of %s: %w", flavor, p.Name, err)
		}
		// Templates often name a namespace and rely on clusterctl to replace it.
		ours := []string{"", metav1.NamespaceDefault, find(objects, "Cluster", name).GetNamespace()}
		for _, o := range objects {
			if slices.Contains(ours, o.GetNamespace()) {
				o.SetNamespace(namespace)
			}
			if (o.GetKind() != "Namespace" || !slices.Contains(ours, o.GetName())) && !slices.ContainsFunc(all, func(earlier *unstructured.Unstructured) bool { return kube.Name(earlier) == kube.Name(o) }) {
				all = append(all, o)
			}
		}
	}
	return all, nil
}

func (p *Provider) renderCluster(flavor string, fixed map[string]string) ([]*unstructured.Unstructured, error) {
	var missing yamlfile.Missing
	lookup := func(variable string) (string, bool) {
		if value, ok := fixed[variable]; ok {
			return value, true
		}
		if slices.Contains(missing.Variables, variable) {
			return template.StandIn, true // So that the ClusterClass's variables are found too.
		}
		return p.Variables.Lookup(variable)
	}
	render := func(key string) ([]*unstructured.Unstructured, error) {
		if path := p.Absent[key]; path != "" {
			missing.Files = append(missing.Files, path)
		}
		unset, err := template.Unset(p.Templates[key], lookup)
		if missing.Variables = append(missing.Variables, unset...); err != nil {
			return nil, err
		}
		return template.Render(p.Templates[key], lookup)
	}
	objects, err := render(flavor)
	cluster := find(objects, "Cluster", fixed["CLUSTER_NAME"])
	if err == nil && cluster == nil {
		err = errors.New("it has no Cluster named ${CLUSTER_NAME}")
	}
	if err == nil && classOf(cluster) != "" && find(objects, "ClusterClass", classOf(cluster)) == nil {
		var class []*unstructured.Unstructured
		class, err = render(ClassPrefix + classOf(cluster))
		objects = append(class, objects...)
	}
	return objects, cmp.Or(missing.Err(), err)
}

func find(objects []*unstructured.Unstructured, kind, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}

func classOf(cluster *unstructured.Unstructured) string {
	return cmp.Or(kube.String(cluster, "spec", "topology", "classRef", "name"), kube.String(cluster, "spec", "topology", "class"))
}
