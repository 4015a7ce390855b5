package faults

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// missingInfraObject points infrastructureRef at a name that no object has.
func missingInfraObject() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:  "missing-infra-object",
			Armed: true,
			New:   func(map[string]string) chaos.Fault { return missingObject{} },
		},
		Traits: Traits{NeedsRoles: []chaos.Role{chaos.InfraCluster}, EditsTemplate: true},
	}
}

type missingObject struct{ permanent }

func (missingObject) Inject(_ context.Context, t chaos.Target) error {
	return editTemplateClusters(t, func(cluster *unstructured.Unstructured) error {
		name := kube.String(cluster, "spec", "infrastructureRef", "name")
		return setInfrastructureRef(cluster, "name", name+"-missing")
	})
}

func (missingObject) Verify(ctx context.Context, t chaos.Target) error {
	tookEffect := func(cluster *unstructured.Unstructured) bool {
		return isReconciled(cluster) && len(t.Objects(chaos.InfraCluster)) == 0
	}
	return awaitAll(ctx, t, chaos.Cluster, "be reconciled with no infrastructure object", tookEffect)
}
