package leakscan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Addition is an object, or some entries in one, that an earlier snapshot lacked.
type Addition struct {
	timeline.Leftover
	// Count is 1 for an object, and else the number of items that were added.
	Count int
}

// Sort says what an addition is like: the kind of a whole object, or the object that holds the entries.
func (a Addition) Sort() string {
	if len(a.Keys) == 0 {
		return a.Kind
	}
	return kube.Describe(a.Kind, a.Namespace, a.Name)
}

// Since finds what has been added since an earlier snapshot, whatever its name, but for what bears some marks.
func (s Snapshot) Since(earlier Snapshot, excused []Marks) (additions []Addition) {
	m := newMatcher(excused...)
	before := map[string]*unstructured.Unstructured{}
	for _, o := range earlier {
		before[identity(o)] = o
	}
	for _, o := range s {
		if platforms(o) {
			continue
		}
		now := entries(o)
		old, existed := before[identity(o)]
		switch {
		case m.owns(o):
		case existed:
			additions = appendGrowth(additions, o, entries(old), now, m)
		case IsDefaultObject(o):
		case slices.ContainsFunc(now, m.inEntry):
			// It holds something that may stay, so it may stay itself. What stands beside that may not.
			additions = appendGrowth(additions, o, nil, beside(now, m), m)
		default:
			additions = append(additions, Addition{Leftover: trace(o, nil), Count: 1})
		}
	}
	return additions
}

func identity(o *unstructured.Unstructured) string {
	return o.GroupVersionKind().Group + " " + kube.Name(o)
}

// leaderIdentity is how controller-runtime and client-go name the holder of a leader's lease.
var leaderIdentity = regexp.MustCompile(`_[0-9a-f-]{36}$`)

// platforms holds for what comes and goes whatever clusters there are.
func platforms(o *unstructured.Unstructured) bool {
	if o.GetKind() == "Lease" && leaderIdentity.MatchString(kube.String(o, "spec", "holderIdentity")) {
		return true
	}
	by := writers(o)
	return len(by) > 0 && !slices.ContainsFunc(by, func(manager string) bool { return !kube.IsKubernetes(manager) })
}

// beside returns the entries that share a map or a list with one whose key, or whose place in a list, is a cluster's.
func beside(all entryList, m matcher) entryList {
	parents := map[string]bool{}
	for _, e := range all {
		perCluster := m.in(e.key) || strings.HasSuffix(e.key, "]") && m.in(e.value)
		if perCluster && !strings.HasPrefix(e.key, "metadata.") {
			parents[e.parent] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !parents[e.parent] })
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// appendGrowth adds the keys that are new, and those whose list or string has more items than it had.
// A value that only took the place of another, as a counter's or a time's does, is no addition.
func appendGrowth(additions []Addition, o *unstructured.Unstructured, before, now entryList, m matcher) []Addition {
	had, has := items(o, before, m), items(o, now, m)
	a := Addition{}
	var keys []string
	for key, count := range has {
		if count > had[key] {
			keys = append(keys, key)
			a.Count += count - had[key]
		}
	}
	if len(keys) == 0 {
		return additions
	}
	slices.Sort(keys)
	a.Leftover = trace(o, keys)
	return append(additions, a)
}

// items counts what stands under each key and bears no mark. All the places of a list are one key.
func items(o *unstructured.Unstructured, all entryList, m matcher) map[string]int {
	// An item of a list is a cluster's if any of its fields says so.
	marked := map[string]bool{}
	for _, e := range all {
		if strings.HasSuffix(e.parent, "]") && m.inEntry(e) {
			marked[e.parent] = true
		}
	}
	counts := map[string]int{}
	for _, e := range all {
		if reports(o, e) || marked[e.parent] || m.in(e.key) {
			continue
		}
		parts := strings.FieldsFunc(e.value, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
		key := listIndex.ReplaceAllString(e.key, "[]")
		counts[key] += len(slices.DeleteFunc(slices.Clone(parts), m.in))
		// A member of a set has no value. Its key is an ID or an address, where a field that has been emptied has a name.
		if len(parts) == 0 && strings.ContainsAny(e.key[len(e.parent):], "0123456789") {
			counts[key]++
		}
	}
	return counts
}

// reports holds for a field that only says how its object is doing.
func reports(o *unstructured.Unstructured, e entry) bool {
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
	group := o.GroupVersionKind().Group
	builtIn := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	return builtIn || strings.Contains(e.key, "conditions[") || e.parent == "status" && !e.text
}

// Still returns those of some additions that a later snapshot has too.
func (s Snapshot) Still(additions []Addition, earlier Snapshot, excused []Marks) (still []Addition) {
	m := newMatcher(excused...)
	before, now := earlier.byUID(), s.byUID()
	for _, a := range additions {
		o := now[a.UID]
		switch {
		case o == nil:
		case len(a.Keys) == 0:
			still = append(still, a)
		default:
			var had entryList
			if old := before[a.UID]; old != nil {
				had = entries(old)
			}
			inQuestion := slices.DeleteFunc(entries(o), func(e entry) bool {
				return !slices.Contains(a.Keys, listIndex.ReplaceAllString(e.key, "[]")) && !m.inEntry(e)
			})
			still = appendGrowth(still, o, had, inQuestion, m)
		}
	}
	return still
}

// Holding returns the objects that are, or hold, some additions.
func (s Snapshot) Holding(additions []Addition) (holding Snapshot) {
	objects := s.byUID()
	for _, a := range additions {
		holding = append(holding, objects[a.UID])
	}
	return holding
}

// Bears reports whether an addition has the marks of some clusters.
func (s Snapshot) Bears(a Addition, marks Marks) bool {
	i := slices.IndexFunc(s, func(o *unstructured.Unstructured) bool { return string(o.GetUID()) == a.UID })
	if i < 0 {
		return false
	}
	for _, t := range s[i:i+1].Leftovers(marks, "") {
		if len(a.Keys) == 0 || len(t.Keys) == 0 {
			return true
		}
		if slices.ContainsFunc(t.Keys, func(key string) bool { return slices.Contains(a.Keys, listIndex.ReplaceAllString(key, "[]")) }) {
			return true
		}
	}
	return false
}

func (s Snapshot) byUID() map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, o := range s {
		objects[string(o.GetUID())] = o
	}
	return objects
}
