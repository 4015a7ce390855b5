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
)

// unknownKind points infrastructureRef at a kind with no CRD. Undo points it back.
type unknownKind struct{ original string }

func (f *unknownKind) Inject(_ context.Context, t chaos.Target) error {
	return editTemplateRef(t, "kind", func(kind string) string {
		f.original = kind
		return bogusKind
	})
}

func (*unknownKind) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, chaos.Cluster, "be reconciled with the unknown kind", func(o *unstructured.Unstructured) bool {
		return reconciled(o) && kube.String(o, "spec", "infrastructureRef", "kind") == bogusKind
	})
}

func (f *unknownKind) Undo(ctx context.Context, t chaos.Target) error {
	if f.original == "" {
		return nil
	}
	return editAll(ctx, t, t.Objects(chaos.Cluster), func(o *unstructured.Unstructured) error {
		return unstructured.SetNestedField(o.Object, f.original, "spec", "infrastructureRef", "kind")
	})
}

// missingObject points infrastructureRef at a name that no object has.
type missingObject struct{ permanent }

func (missingObject) Inject(_ context.Context, t chaos.Target) error {
	return editTemplateRef(t, "name", func(name string) string { return name + missingSuffix })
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

func editTemplateRef(t chaos.Target, field string, change func(string) string) error {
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
		if err := unstructured.SetNestedField(o.Object, change(value), "spec", "infrastructureRef", field); err != nil {
			return err
		}
	}
	return nil
}
