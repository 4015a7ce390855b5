package leakscan

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// growth returns the keys that are new, and those whose list or string has more items than it had.
// A value that only took the place of another, as a counter's or a time's does, is no addition.
func growth(o *unstructured.Unstructured, before, now []entry, excused matcher) (Addition, bool) {
	had := countItems(o, before, excused)
	has := countItems(o, now, excused)
	var keys []string
	added := 0
	for key, count := range has {
		if count > had[key] {
			keys = append(keys, key)
			added += count - had[key]
		}
	}
	if len(keys) == 0 {
		return Addition{}, false
	}
	slices.Sort(keys)
	return Addition{Leftover: newLeftover(o, keys), Count: added}, true
}

// countItems counts what stands under each key and has no mark. All the places of a list are one key.
func countItems(o *unstructured.Unstructured, all []entry, m matcher) map[string]int {
	// An item of a list is a cluster's if any of its fields says so.
	markedItems := map[string]bool{}
	for _, e := range all {
		if isListItem(e.parent) && m.matchesEntry(e) {
			markedItems[e.parent] = true
		}
	}
	counts := map[string]int{}
	for _, e := range all {
		if onlyReportsState(o, e) || markedItems[e.parent] || m.matches(e.key) {
			continue
		}
		counts[timeline.WithoutIndexes(e.key)] += countUnmarked(e, m)
	}
	return counts
}

// countUnmarked counts the items of one entry, whose value may be a list that is written as a string.
func countUnmarked(e entry, m matcher) int {
	items := strings.FieldsFunc(e.value, isSeparator)
	// A member of a set has no value. Its key is an ID or an address, where a field that has been emptied has a name.
	name := e.key[len(e.parent):]
	if len(items) == 0 && strings.ContainsAny(name, "0123456789") {
		return 1
	}
	count := 0
	for _, item := range items {
		if !m.matches(item) {
			count++
		}
	}
	return count
}

func isSeparator(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }

// onlyReportsState holds for a field that only says how its object is doing.
func onlyReportsState(o *unstructured.Unstructured, e entry) bool {
	// Each manager notes this on its CRDs a moment after it is ready.
	if e.key == "metadata.annotations.crd-migration.cluster.x-k8s.io/observed-generation" {
		return true
	}
	if o.GetKind() == "Lease" && e.parent == "spec" {
		return true
	}
	if !strings.HasPrefix(e.key, "status.") {
		return false
	}
	if kube.IsBuiltInGroup(o.GroupVersionKind().Group) {
		return true
	}
	isCondition := strings.Contains(e.key, "conditions[")
	isCounterOrFlag := e.parent == "status" && !e.isString
	return isCondition || isCounterOrFlag
}
