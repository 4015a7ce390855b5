package timeline

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// The fields of a change that made an object, or deleted it.
const (
	Creation = "(created)"
	Deletion = "(deleted)"
)

const managedFields = "metadata.managedFields"

// A Change is a write to an object of a cluster that is at rest or paused. It names fields, and holds no value.
type Change struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name,omitempty"`
	UID       string   `json:"uid,omitempty"`
	Fields    []string `json:"fields,omitempty"`
	// Requests is set in place of Fields when the proxy has counted a run of writes, which may have changed nothing.
	Requests int `json:"requests,omitempty"`
	// By is the manager that wrote last.
	By string `json:"by,omitempty"`
}

// Object names what was changed.
func (c Change) Object() string { return kube.Describe(c.Kind, c.Namespace, cmp.Or(c.Name, "*")) }

// Edits returns the fields that say what an object is, and not how it is doing.
func (c Change) Edits() []string {
	var edits []string
	for _, field := range c.Fields {
		isReport := strings.HasPrefix(field, "status") || field == managedFields
		if !isReport && field != Deletion {
			edits = append(edits, field)
		}
	}
	return edits
}

// OnlyHealth holds for a change to conditions, or to the counts of replicas that follow from them.
func (c Change) OnlyHealth() bool {
	return slices.ContainsFunc(c.Fields, isHealthField) && len(c.Edits()) == 0
}

func isHealthField(field string) bool {
	return strings.HasPrefix(field, "status.conditions") ||
		strings.HasPrefix(field, "status.v1beta2") ||
		strings.HasSuffix(field, "Replicas")
}

// ChangeOf compares two forms of an object. The old one is nil for a new object, and the same for one that went.
func ChangeOf(old, now *unstructured.Unstructured) Change {
	return Change{
		Kind:      now.GetKind(),
		Namespace: now.GetNamespace(),
		Name:      now.GetName(),
		UID:       string(now.GetUID()),
		Fields:    changedFields(old, now),
		By:        lastWriter(now),
	}
}

func lastWriter(o *unstructured.Unstructured) string {
	var manager string
	var latest metav1.Time
	for _, entry := range o.GetManagedFields() {
		if entry.Time != nil && !entry.Time.Before(&latest) {
			manager = entry.Manager
			latest = *entry.Time
		}
	}
	return manager
}

func changedFields(old, now *unstructured.Unstructured) []string {
	if old == nil {
		return []string{Creation}
	}
	deletionBegan := old.GetDeletionTimestamp() == nil && now.GetDeletionTimestamp() != nil
	if old == now || deletionBegan {
		return []string{Deletion}
	}
	before, after := fieldsOf(old), fieldsOf(now)
	for name := range before {
		if _, kept := after[name]; !kept {
			after[name] = nil
		}
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if !reflect.DeepEqual(before[name], after[name]) {
			fields = append(fields, name)
		}
	}
	if len(fields) == 0 {
		return []string{managedFields} // It is all that is left to have changed.
	}
	return fields
}

// fieldsOf splits an object as finely as a message needs.
func fieldsOf(o *unstructured.Unstructured) map[string]any {
	fields := map[string]any{
		"metadata.finalizers":      o.GetFinalizers(),
		"metadata.ownerReferences": o.GetOwnerReferences(),
	}
	for key, value := range o.GetLabels() {
		fields["metadata.labels."+key] = value
	}
	for key, value := range o.GetAnnotations() {
		fields["metadata.annotations."+key] = value
	}
	for part, value := range o.Object {
		inner, isMap := value.(map[string]any)
		switch {
		case part == "metadata":
		case isMap:
			for key, field := range inner {
				fields[part+"."+key] = field
			}
		default:
			fields[part] = value
		}
	}
	conditions, _ := fields["status.conditions"].([]any)
	delete(fields, "status.conditions")
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		conditionType, _ := condition["type"].(string)
		fields["status.conditions["+conditionType+"]"] = condition
	}
	return fields
}
