package faults

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	bogusKind     = "NoSuchCluster"
	missingSuffix = "-missing"
	// originalKind is an annotation, so that another process can undo the fault.
	originalKind = "capsize-e2e.github.io/infrastructure-kind"
)

// unknownKind points infrastructureRef at a kind with no CRD. Undo points it back.
type unknownKind struct{}

func (unknownKind) Inject(_ context.Context, t chaos.Target) error {
	return editTemplateRef(t, "kind", func(cluster *unstructured.Unstructured, kind string) string {
		_ = unstructured.SetNestedField(cluster.Object, kind, "metadata", "annotations", originalKind) // Without it Undo does nothing.
		return bogusKind
	})
}

func (unknownKind) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, chaos.Cluster, "be reconciled with the unknown kind", func(o *unstructured.Unstructured) bool {
		return reconciled(o) && kube.String(o, "spec", "infrastructureRef", "kind") == bogusKind
	})
}

func (unknownKind) Undo(ctx context.Context, t chaos.Target) error {
	return editAll(ctx, t, t.Objects(chaos.Cluster), func(o *unstructured.Unstructured) error {
		if kind := o.GetAnnotations()[originalKind]; kind != "" {
			return unstructured.SetNestedField(o.Object, kind, "spec", "infrastructureRef", "kind")
		}
		return nil
	})
}

// missingObject points infrastructureRef at a name that no object has.
type missingObject struct{ permanent }

func (missingObject) Inject(_ context.Context, t chaos.Target) error {
	return editTemplateRef(t, "name", func(_ *unstructured.Unstructured, name string) string { return name + missingSuffix })
}

func (missingObject) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, chaos.Cluster, "be reconciled with no infrastructure object", func(o *unstructured.Unstructured) bool {
		return reconciled(o) && len(t.Objects(chaos.InfraCluster)) == 0
	})
}

// reconciled holds once core has taken a Cluster on. One deleted earlier would go
// at once and prove nothing.
func reconciled(cluster *unstructured.Unstructured) bool {
	return len(cluster.GetFinalizers()) > 0 && kube.String(cluster, "status", "phase") != ""
}

func editTemplateRef(t chaos.Target, field string, change func(cluster *unstructured.Unstructured, value string) string) error {
	if t.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Exists}) {
		return errors.New("it must be injected before the create step")
	}
	for _, o := range t.Objects(chaos.Manifest) {
		if o.GetKind() != "Cluster" {
			continue
		}
		value := kube.String(o, "spec", "infrastructureRef", field)
		if value == "" {
			return errors.New("the template's Cluster has no infrastructureRef")
		}
		if err := unstructured.SetNestedField(o.Object, change(o, value), "spec", "infrastructureRef", field); err != nil {
			return err
		}
	}
	return nil
}
