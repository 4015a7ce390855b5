package expression

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// These keep a description short enough to read.
const (
	maxObjectsShown = 10
	maxValueLength  = 500
)

// Describe says how many objects there are, and what each has in the fields that the expression reads.
func (e *Expression) Describe(objects []*unstructured.Unstructured) string {
	if len(objects) == 0 {
		return "no object"
	}
	fields := e.fieldsOf(objects)
	var parts []string
	for _, o := range objects[:min(len(objects), maxObjectsShown)] {
		parts = append(parts, e.describeObject(o, fields))
	}
	if more := len(objects) - maxObjectsShown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	if len(objects) == 1 {
		return "1 object: " + parts[0]
	}
	return fmt.Sprintf("%d objects: %s", len(objects), strings.Join(parts, "; "))
}

// fieldsOf leaves out the paths that start inside an object, as c.type does in a loop over conditions.
func (e *Expression) fieldsOf(objects []*unstructured.Unstructured) [][]string {
	var fields [][]string
	for _, path := range e.usage.fields {
		hasIt := func(o *unstructured.Unstructured) bool { return o.Object[path[0]] != nil }
		// A condition has a status too, and a reference has a kind and an apiVersion.
		isShared := len(path) == 1 && slices.Contains([]string{"status", "kind", "apiVersion"}, path[0])
		isNested := isShared && len(e.usage.fields) > 1
		startsAtObject := len(path) > 1 || slices.ContainsFunc(objects, hasIt)
		if startsAtObject && !isNested {
			fields = append(fields, path)
		}
	}
	return fields
}

func (e *Expression) describeObject(o *unstructured.Unstructured, fields [][]string) string {
	var values []string
	for _, path := range fields {
		values = append(values, strings.Join(path, ".")+" "+e.describeField(o, path))
	}
	if len(values) == 0 {
		return o.GetName()
	}
	return fmt.Sprintf("%s (%s)", o.GetName(), strings.Join(values, ", "))
}

func (e *Expression) describeField(o *unstructured.Unstructured, path []string) string {
	value, found, _ := unstructured.NestedFieldNoCopy(new(secretGuard).hide(o), path...)
	if kube.IsSecret(o) && path[0] == "data" {
		data, _ := o.Object["data"].(map[string]any)
		return fmt.Sprintf("is hidden; the keys are %v", slices.Sorted(maps.Keys(data)))
	}
	if !found {
		return "is absent"
	}
	text := e.describeConditions(value)
	if text == "" {
		encoded, _ := json.Marshal(value) //nolint:errchkjson // It was read from JSON.
		text = string(encoded)
	}
	if runes := []rune(text); len(runes) > maxValueLength {
		text = string(runes[:maxValueLength]) + "..."
	}
	return "is " + text
}

// describeConditions gives a list of conditions in brief, since their times would fill the message.
// It returns "" for any other value.
func (e *Expression) describeConditions(value any) string {
	items, _ := value.([]any)
	var conditions []string
	for _, item := range items {
		condition, _ := item.(map[string]any)
		if condition["type"] == nil || condition["status"] == nil {
			return ""
		}
		text := fmt.Sprintf("%v=%v", condition["type"], condition["status"])
		if e.usage.reads("reason") {
			text += fmt.Sprintf("/%v", condition["reason"])
		}
		if e.usage.reads("message") {
			text += fmt.Sprintf(" %q", condition["message"])
		}
		conditions = append(conditions, text)
	}
	return strings.Join(conditions, " ")
}
