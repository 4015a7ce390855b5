package leakscan

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// An entry is one field of an object that has no fields of its own.
type entry struct {
	// key is its path, and parent that of the map or list that holds it.
	key, parent string
	value       string
	// isString is false for a number, a boolean, or an empty map or list.
	isString bool
}

// entries lists all that a controller could have put in an object.
func entries(o *unstructured.Unstructured) []entry {
	var all []entry
	for name, value := range o.Object {
		switch name {
		case "apiVersion", "kind", "type", "immutable":
			// These say what it is, and hold nothing.
		case "metadata":
			fields, _ := value.(map[string]any)
			for _, field := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
				all = appendEntries(all, "metadata", "metadata."+field, fields[field])
			}
		case "data", "binaryData":
			if name == "binaryData" || o.GetKind() == "Secret" {
				value = decodeValues(value)
			}
			// With no path, a ConfigMap's keys read as they are written.
			all = appendEntries(all, "", "", value)
		default:
			all = appendEntries(all, "", name, value)
		}
	}
	if o.GetAPIVersion() == "v1" && o.GetKind() == "Pod" {
		return slices.DeleteFunc(all, entry.quotesLog)
	}
	return all
}

// quotesLog holds for the field in which the kubelet keeps the last lines of a container that has ended.
// Those of a manager that was killed name the clusters that it was working on.
func (e entry) quotesLog() bool {
	return strings.HasPrefix(e.key, "status.") && strings.HasSuffix(e.key, ".terminated.message")
}

func decodeValues(data any) map[string]any {
	encoded, _ := data.(map[string]any)
	plain := map[string]any{}
	for key, value := range encoded {
		decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)) // The API server has checked it.
		plain[key] = string(decoded)
	}
	return plain
}

// appendEntries flattens the value at a path.
func appendEntries(all []entry, parent, path string, value any) []entry {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		// An empty map counts, since a set is a map whose values are empty.
		if len(value) == 0 && path != "" {
			all = append(all, entry{key: path, parent: parent})
		}
		for key, field := range value {
			all = appendEntries(all, path, fieldPath(path, key), field)
		}
	case []any:
		if len(value) == 0 {
			all = append(all, entry{key: path, parent: parent})
		}
		for i, item := range value {
			all = appendEntries(all, path, path+"["+strconv.Itoa(i)+"]", item)
		}
	case string:
		all = append(all, entry{key: path, parent: parent, value: value, isString: true})
	default:
		all = append(all, entry{key: path, parent: parent, value: fmt.Sprint(value)})
	}
	return all
}

func fieldPath(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

func isListItem(path string) bool { return strings.HasSuffix(path, "]") }
