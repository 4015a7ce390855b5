package runner

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/steps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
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

// sampleCluster names the cluster of a template that is rendered only to be looked at.
const sampleCluster = "cluster"

// Render returns the objects that make some clusters of one shape. Those that they share, such as a
// ClusterClass, appear once. Variables without values are a *yamlfile.Missing.
func (p *Provider) Render(
	shape chaos.Shape, namespace string, clusters []string,
) ([]*unstructured.Unstructured, error) {
	flavor := cmp.Or(shape.Flavor, DefaultFlavor)
	var all []*unstructured.Unstructured
	seen := sets.New[string]()
	for _, name := range clusters {
		r := p.newRendering(shape, namespace, name)
		objects, err := r.cluster(flavor, name)
		// Missing variables and files come first, since they may be the cause of any other error.
		if err := cmp.Or(r.missing.Err(), err); err != nil {
			return nil, fmt.Errorf("the %s template of %s: %w", flavor, p.Name, err)
		}
		for _, o := range moveInto(namespace, objects, name) {
			if !seen.Has(kube.Name(o)) {
				seen.Insert(kube.Name(o))
				all = append(all, o)
			}
		}
	}
	return all, nil
}

// Fill returns a scenario with the values that its variables have for a cluster. Those that have none are a
// *yamlfile.Missing.
func (p *Provider) Fill(s chaos.Scenario, namespace, cluster string) (chaos.Scenario, error) {
	filled, err := steps.Fill(s, p.newRendering(s.Cluster, namespace, cluster).lookup)
	if err != nil || reflect.DeepEqual(filled, s) {
		return s, err
	}
	if err := steps.Validate(filled, p.Catalog, p.Intervals); err != nil {
		return s, fmt.Errorf("the scenario %s, with the values of its variables: %w", s.Name, err)
	}
	return filled, nil
}

// withClaimed returns a copy that renders with the values of some claims, and not with placeholders.
func (p *Provider) withClaimed(values ClaimedValues) *Provider {
	copied := *p
	copied.claimed = values
	return &copied
}

func (p *Provider) newRendering(shape chaos.Shape, namespace, cluster string) *rendering {
	return &rendering{provider: p, claimed: p.claimed[cluster], fixed: map[string]string{
		"CLUSTER_NAME":                cluster,
		"CAPSIZE_ENDPOINT_POLICY":     cmp.Or(p.Policy.Endpoint, policy.Recover),
		"NAMESPACE":                   namespace,
		"CONTROL_PLANE_MACHINE_COUNT": strconv.Itoa(ptr.Deref(shape.ControlPlaneMachines, 1)),
		"WORKER_MACHINE_COUNT":        strconv.Itoa(ptr.Deref(shape.WorkerMachines, 1)),
	}}
}

func (p *Provider) renderSample(shape chaos.Shape) ([]*unstructured.Unstructured, error) {
	return p.Render(shape, "namespace", []string{sampleCluster})
}

// moveInto puts a cluster's objects in a namespace. Templates often name one, and rely on clusterctl to replace it.
func moveInto(namespace string, objects []*unstructured.Unstructured, cluster string) []*unstructured.Unstructured {
	replaced := sets.New("", metav1.NamespaceDefault, find(objects, "Cluster", cluster).GetNamespace())
	var moved []*unstructured.Unstructured
	for _, o := range objects {
		if o.GetKind() == "Namespace" && replaced.Has(o.GetName()) {
			continue
		}
		if replaced.Has(o.GetNamespace()) {
			o.SetNamespace(namespace)
		}
		moved = append(moved, o)
	}
	return moved
}

// A rendering makes the objects of one cluster, and gathers all that is missing so that one error can list it.
type rendering struct {
	provider *Provider
	// fixed holds the variables that the scenario sets.
	fixed   map[string]string
	claimed map[string]string
	missing yamlfile.Missing
}

// cluster renders a flavor, after the ClusterClass that it names and does not hold.
func (r *rendering) cluster(flavor, name string) ([]*unstructured.Unstructured, error) {
	r.missing.Files = append(r.missing.Files, r.provider.AbsentAddOns...)
	objects, err := r.render(flavor)
	if err != nil {
		return nil, err
	}
	cluster := find(objects, "Cluster", name)
	if cluster == nil {
		return nil, errors.New("it has no Cluster named ${CLUSTER_NAME}")
	}
	className := classOf(cluster)
	if className == "" || find(objects, "ClusterClass", className) != nil {
		return objects, nil
	}
	class, err := r.render(ClassPrefix + className)
	return append(class, objects...), err
}

func (r *rendering) render(key string) ([]*unstructured.Unstructured, error) {
	if path := r.provider.Absent[key]; path != "" {
		r.missing.Files = append(r.missing.Files, path)
	}
	text := r.provider.Templates[key]
	unset, err := template.Unset(text, r.lookup)
	r.missing.Variables = append(r.missing.Variables, unset...)
	if err != nil {
		return nil, err
	}
	return template.Render(text, r.lookup)
}

func (r *rendering) lookup(variable string) (string, bool) {
	if value, ok := r.fixed[variable]; ok {
		return value, true
	}
	// A claim wins over the environment too, whose one value would serve every cluster.
	if value, ok := r.claimed[variable]; ok {
		return value, true
	}
	if claim := r.provider.Claim; claim != nil && slices.Contains(claim.Variables, variable) {
		return template.Placeholder, true
	}
	if slices.Contains(r.missing.Variables, variable) {
		return template.Placeholder, true // So that the ClusterClass's variables are found too.
	}
	return r.provider.Variables.Lookup(variable)
}

func find(objects []*unstructured.Unstructured, kind, name string) *unstructured.Unstructured {
	for _, o := range objects {
		if o.GetKind() == kind && o.GetName() == name {
			return o
		}
	}
	return nil
}

// classOf reads a Cluster on either contract.
func classOf(cluster *unstructured.Unstructured) string {
	return cmp.Or(
		kube.String(cluster, "spec", "topology", "classRef", "name"),
		kube.String(cluster, "spec", "topology", "class"),
	)
}
