package install

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// ServeStorageVersionOnly stops a CRD from serving its other versions, and leaves any other object as it is.
// The API server keeps a cache for each version that it serves, and calls a webhook to convert every write for it.
func ServeStorageVersionOnly(o *unstructured.Unstructured) {
	if !isCRD(o) {
		return
	}
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, item := range versions {
		if version, ok := item.(map[string]any); ok && version["storage"] != true {
			version["served"] = false
		}
	}
}
