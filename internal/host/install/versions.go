package install

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// KeepStorageVersionOnly takes the other versions out of a CRD, and leaves any other object as it is.
// The API server keeps a cache for each version, served or not, and calls a webhook to convert every write for it.
func KeepStorageVersionOnly(o *unstructured.Unstructured) {
	if !isCRD(o) {
		return
	}
	spec, _ := o.Object["spec"].(map[string]any)
	versions, hasVersions := spec["versions"].([]any)
	if !hasVersions {
		return
	}
	spec["versions"] = slices.DeleteFunc(versions, func(item any) bool {
		version, _ := item.(map[string]any)
		return version["storage"] != true
	})
}
