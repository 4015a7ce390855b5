package apiproxy

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// progressField matches the fields of a status that only tell of progress. Writes to them are all alike.
var progressField = regexp.MustCompile(`^(conditions|observedGeneration|deprecated|v1beta2|phase|lastUpdated|` +
	`selector|versions?|controlPlane|workers|deletion|\w*[rR]eplicas)$`)

// A diff compares the body of a write with the object as it was last seen.
type diff struct{ known, sent *unstructured.Unstructured }

// changes lists what a write would alter, with what matters most first.
// A shared object is one outside the namespace, and of its data only the entries for that namespace count.
func (d diff) changes(namespace string, shared bool) []string {
	var changes []string
	if change := d.finalizerChange(); change != "" {
		changes = append(changes, change)
	}
	if shared {
		changes = append(changes, d.entryChanges(namespace)...)
	} else if d.alters("data") {
		changes = append(changes, "data")
	}
	for _, key := range d.alteredKeys("spec") {
		changes = append(changes, "spec."+key)
	}
	progress := false
	for _, key := range d.alteredKeys("status") {
		if progressField.MatchString(key) {
			progress = true
		} else {
			changes = append(changes, "status."+key)
		}
	}
	if d.alters("metadata", "ownerReferences") {
		changes = append(changes, "owner")
	}
	if d.alters("metadata", "annotations") {
		changes = append(changes, "annotations")
	}
	if d.alters("metadata", "labels") {
		changes = append(changes, "labels")
	}
	if progress {
		changes = append(changes, "progress")
	}
	return slices.Compact(changes)
}

func (d diff) finalizerChange() string {
	if _, set, _ := unstructured.NestedFieldNoCopy(d.sent.Object, "metadata", "finalizers"); !set {
		return ""
	}
	before := len(d.known.GetFinalizers())
	after := len(d.sent.GetFinalizers())
	switch {
	case after > before:
		return "+finalizer"
	// With no finalizer remembered, a write that leaves none must be taking one away.
	case after < before, after == 0:
		return "-finalizer"
	default:
		return ""
	}
}

// entryChanges lists the changes to the entries of the data whose keys name a namespace.
func (d diff) entryChanges(namespace string) []string {
	var changes []string
	data, _ := d.sent.Object["data"].(fields)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !strings.Contains(key, namespace) {
			continue
		}
		if data[key] == nil {
			changes = append(changes, "-entry")
		} else {
			changes = append(changes, "+entry")
		}
	}
	return changes
}

// alteredKeys lists in order the fields that the write alters in a part such as the spec.
func (d diff) alteredKeys(part string) []string {
	var keys []string
	sent, _ := d.sent.Object[part].(fields)
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		if d.alters(part, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d diff) alters(path ...string) bool {
	value, set, _ := unstructured.NestedFieldNoCopy(d.sent.Object, path...)
	old, _, _ := unstructured.NestedFieldNoCopy(d.known.Object, path...)
	return set && !isSubset(value, old)
}

// isSubset holds if setting a value would leave an old one as it is.
func isSubset(value, old any) bool {
	newFields, isMap := value.(fields)
	if !isMap {
		return reflect.DeepEqual(value, old)
	}
	oldFields, _ := old.(fields)
	for key, field := range newFields {
		if !isSubset(field, oldFields[key]) {
			return false
		}
	}
	return true
}
