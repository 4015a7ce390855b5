package leakscan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A version names one form of one object. An object that is served under two kinds has one for each.
type version struct{ apiVersion, kind, uid, resourceVersion string }

func versionOf(o *unstructured.Unstructured) version {
	return version{o.GetAPIVersion(), o.GetKind(), string(o.GetUID()), o.GetResourceVersion()}
}

// Versions holds the forms that some objects had.
type Versions map[version]*unstructured.Unstructured

// Versions leaves out the objects of an API that gives them no UID or no resource version.
func (s Snapshot) Versions() Versions {
	versions := make(Versions, len(s))
	for _, o := range s {
		if o.GetUID() != "" && o.GetResourceVersion() != "" {
			versions[versionOf(o)] = o
		}
	}
	return versions
}

// WrittenSince leaves out the objects that are just as they were, but for those with some UIDs.
func (s Snapshot) WrittenSince(earlier Versions, uids ...string) Snapshot {
	var written Snapshot
	for _, o := range s {
		if earlier[versionOf(o)] == nil || slices.Contains(uids, string(o.GetUID())) {
			written = append(written, o)
		}
	}
	return written
}
