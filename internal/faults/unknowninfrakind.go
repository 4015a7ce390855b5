package faults

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	bogusKind = "NoSuchCluster"
	// originalKindAnnotation lets another process undo the fault.
	originalKindAnnotation = "capsize-e2e.github.io/infrastructure-kind"
)

// unknownInfraKind points infrastructureRef at a kind with no CRD. Undo points it back.
func unknownInfraKind() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:  "unknown-infra-kind",
			Armed: true,
			New:   func(map[string]string) chaos.Fault { return unknownKind{} },
		},
		Traits: Traits{
			NeedsRoles:       []chaos.Role{chaos.InfraCluster},
			EditsTemplate:    true,
			BreaksConversion: true,
			PreventsMachines: true,
		},
	}
}

type unknownKind struct{}

func (unknownKind) Inject(_ context.Context, t chaos.Target) error {
	return editTemplateClusters(t, func(cluster *unstructured.Unstructured) error {
		kind := kube.String(cluster, "spec", "infrastructureRef", "kind")
		err := unstructured.SetNestedField(cluster.Object, kind, "metadata", "annotations", originalKindAnnotation)
		if err != nil {
			return err
		}
		return setInfrastructureRef(cluster, "kind", bogusKind)
	})
}

func (unknownKind) Verify(ctx context.Context, t chaos.Target) error {
	tookEffect := func(cluster *unstructured.Unstructured) bool {
		return isReconciled(cluster) && kube.String(cluster, "spec", "infrastructureRef", "kind") == bogusKind
	}
	return awaitAll(ctx, t, chaos.Cluster, "be reconciled with the unknown kind", tookEffect)
}

func (unknownKind) Undo(ctx context.Context, t chaos.Target) error {
	return editAll(ctx, t, t.Objects(chaos.Cluster), func(cluster *unstructured.Unstructured) error {
		kind := cluster.GetAnnotations()[originalKindAnnotation]
		if kind == "" {
			return nil
		}
		return setInfrastructureRef(cluster, "kind", kind)
	})
}
