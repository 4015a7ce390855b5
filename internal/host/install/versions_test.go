package install

import (
	"reflect"
	"testing"

	"github.com/capsize-e2e/capsize/internal/kube"
)

func TestOnlyACRDLosesItsOtherVersions(t *testing.T) {
	const versions = "[{name: v1beta1, storage: false}, {name: v1beta2, storage: true}, {name: v1alpha4}]"
	for kind, want := range map[string]string{
		"CustomResourceDefinition": "[{name: v1beta2, storage: true}]",
		"Other":                    versions,
	} {
		object := func(versions string) string {
			spec := "{versions: " + versions + "}"
			return "{apiVersion: example.com/v1, kind: " + kind + ", metadata: {name: a}, spec: " + spec + "}"
		}
		objects, err := kube.Parse([]byte("---\n" + object(versions) + "\n---\n" + object(want)))
		if err != nil {
			t.Fatal(err)
		}
		KeepStorageVersionOnly(objects[0])
		if !reflect.DeepEqual(objects[0], objects[1]) {
			t.Errorf("%s: got %v", kind, objects[0].Object["spec"])
		}
	}
}
