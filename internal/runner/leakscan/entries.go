package leakscan

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// An entry is one field of an object that has no fields of its own.
type entry struct {
	// key is its path, and parent that of the map or list that holds it.
	key, parent string
	value       string
	// text is false for a number, a boolean, or an empty map or list.
	text bool
}

type entryList []entry

// entries lists all that a controller could have put in an object.
func entries(o *unstructured.Unstructured) (l entryList) {
	for name, value := range o.Object {
		switch name {
		case "apiVersion", "kind", "type", "immutable": // These say what it is, and hold nothing.
		case "metadata":
			fields, _ := value.(map[string]any)
			for _, field := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
				l.add("metadata", "metadata."+field, fields[field])
			}
		case "data", "binaryData":
			if name == "binaryData" || o.GetKind() == "Secret" {
				value = decoded(value)
			}
			l.add("", "", value) // So that a ConfigMap's keys read as they are written.
		default:
			l.add("", name, value)
		}
	}
	return l
}

func decoded(data any) any {
	encoded, _ := data.(map[string]any)
	plain := map[string]any{}
	for key, value := range encoded {
		bytes, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)) // The API server has checked it.
		plain[key] = string(bytes)
	}
	return plain
}

func (l *entryList) add(parent, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if len(value) == 0 && path != "" {
			*l = append(*l, entry{key: path, parent: parent}) // A set is a map whose values are empty.
		}
		for key, field := range value {
			if path == "" {
				l.add(path, key, field)
			} else {
				l.add(path, path+"."+key, field)
			}
		}
	case []any:
		if len(value) == 0 {
			*l = append(*l, entry{key: path, parent: parent})
		}
		for i, item := range value {
			l.add(path, path+"["+strconv.Itoa(i)+"]", item)
		}
	case string:
		*l = append(*l, entry{key: path, parent: parent, value: value, text: true})
	default:
		*l = append(*l, entry{key: path, parent: parent, value: fmt.Sprint(value)})
	}
}

func (l entryList) keys(match func(entry) bool) (keys []string) {
	for _, e := range l {
		if match(e) {
			keys = append(keys, e.key)
		}
	}
	slices.Sort(keys)
	return keys
}
