package expression

import (
	"maps"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const hiddenValue = "the values in a Secret are not visible to an expression"

func isSecret(o *unstructured.Unstructured) bool {
	return o.GetAPIVersion() == "v1" && o.GetKind() == "Secret"
}

// withoutSecretValues leaves a Secret its keys. Reading a value is an error, since any stand-in would make
// some comparison true.
func withoutSecretValues(o *unstructured.Unstructured) map[string]any {
	if !isSecret(o) {
		return o.Object
	}
	secret := o.DeepCopy()
	unstructured.RemoveNestedField(secret.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	delete(secret.Object, "stringData") // Only a simulated API server keeps it.
	data, hasData := secret.Object["data"].(map[string]any)
	if !hasData {
		return secret.Object
	}
	for key := range maps.Keys(data) {
		data[key] = types.NewErrFromString(hiddenValue)
	}
	secret.Object["data"] = secretData{types.NewStringInterfaceMap(types.DefaultTypeAdapter, data)}
	return secret.Object
}

// secretData cannot be compared as a whole, which would pass over the values and find them equal.
type secretData struct{ traits.Mapper }

func (secretData) Equal(ref.Val) ref.Val { return types.NewErrFromString(hiddenValue) }
