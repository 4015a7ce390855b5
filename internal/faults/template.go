package faults

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// editTemplateClusters changes the template's Clusters before they are created.
func editTemplateClusters(t chaos.Target, change edit) error {
	if t.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Exists}) {
		return errors.New("it must be injected before the create step")
	}
	for _, o := range t.Objects(chaos.Manifest) {
		if o.GetKind() != "Cluster" {
			continue
		}
		if err := change(o); err != nil {
			return err
		}
	}
	return nil
}

// setInfrastructureRef replaces one field of a Cluster's reference.
func setInfrastructureRef(cluster *unstructured.Unstructured, field, value string) error {
	if kube.String(cluster, "spec", "infrastructureRef", field) == "" {
		return errors.New("the template's Cluster has no infrastructureRef")
	}
	return unstructured.SetNestedField(cluster.Object, value, "spec", "infrastructureRef", field)
}

// isReconciled holds once core has taken a Cluster on. One deleted earlier would go at once and prove nothing.
func isReconciled(cluster *unstructured.Unstructured) bool {
	return len(cluster.GetFinalizers()) > 0 && kube.String(cluster, "status", "phase") != ""
}
