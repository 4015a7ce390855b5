package runner

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
)

func TestOnlyWhoeverMadeAClusterIsItsApplier(t *testing.T) {
	wrote := func(manager, subresource, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{
			Manager:     manager,
			Subresource: subresource,
			FieldsV1:    metav1.NewFieldsV1(fields),
		}
	}
	cluster := &unstructured.Unstructured{}
	cluster.SetManagedFields([]metav1.ManagedFieldsEntry{
		wrote("e2e.test", "", `{"f:spec":{"f:topology":{}}}`),
		wrote("capi-topology", "", `{"f:spec":{"f:infrastructureRef":{}}}`),
		wrote("annotator", "", `{"f:metadata":{}}`),
		wrote("provider", "", `{"f:spec":{"f:controlPlaneRef":{}}}`),
	})
	machine := &unstructured.Unstructured{}
	machine.SetManagedFields([]metav1.ManagedFieldsEntry{wrote("provider", "status", `{}`)})
	if got := appliers(cluster, leakscan.Snapshot{cluster, machine}); !slices.Equal(got, []string{"e2e.test"}) {
		t.Errorf("got %q", got)
	}
}
