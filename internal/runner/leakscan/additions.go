package leakscan

import (
	"regexp"
	"slices"
	"strings"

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

// Category says what an addition is like: the kind of a whole object, or the object that holds the entries.
func (a Addition) Category() string {
	if a.isWholeObject() {
		return a.Kind
	}
	return kube.Describe(a.Kind, a.Namespace, a.Name)
}

func (a Addition) isWholeObject() bool { return len(a.Keys) == 0 }

// hasKey reports whether an entry is under one of the addition's keys.
func (a Addition) hasKey(entryKey string) bool {
	return slices.Contains(a.Keys, timeline.WithoutIndexes(entryKey))
}

// Since finds what has been added since an earlier snapshot, whatever its name, unless it has an excused mark.
func (s Snapshot) Since(earlier Snapshot, excused []Marks) []Addition {
	m := newMatcher(excused...)
	before := map[string]*unstructured.Unstructured{}
	for _, o := range earlier {
		before[identity(o)] = o
	}
	var additions []Addition
	for _, o := range s {
		if addition, ok := additionIn(o, before[identity(o)], m); ok {
			additions = append(additions, addition)
		}
	}
	return additions
}

func identity(o *unstructured.Unstructured) string {
	return o.GroupVersionKind().Group + " " + kube.Name(o)
}

// additionIn compares an object with its old version, which is nil if the object is new.
func additionIn(o, old *unstructured.Unstructured, excused matcher) (Addition, bool) {
	if belongsToPlatform(o) || excused.owns(o) {
		return Addition{}, false
	}
	now := entries(o)
	if old != nil {
		return growth(o, entries(old), now, excused)
	}
	if IsDefaultObject(o) {
		return Addition{}, false
	}
	if slices.ContainsFunc(now, excused.matchesEntry) {
		// It holds something that may stay, so it may stay itself. What stands beside that may not.
		return growth(o, nil, besideMarked(now, excused), excused)
	}
	return Addition{Leftover: newLeftover(o, nil), Count: 1}, true
}

// leaderIdentity is how controller-runtime and client-go name the holder of a leader's lease.
var leaderIdentity = regexp.MustCompile(`_[0-9a-f-]{36}$`)

// belongsToPlatform holds for what comes and goes whatever clusters there are.
func belongsToPlatform(o *unstructured.Unstructured) bool {
	if o.GetKind() == "Lease" && leaderIdentity.MatchString(kube.String(o, "spec", "holderIdentity")) {
		return true
	}
	managers := fieldManagers(o)
	for _, manager := range managers {
		if !kube.IsKubernetes(manager) {
			return false
		}
	}
	return len(managers) > 0
}

// besideMarked returns the entries that share a map or a list with a marked key or a marked item.
func besideMarked(all []entry, m matcher) []entry {
	parents := map[string]bool{}
	for _, e := range all {
		if strings.HasPrefix(e.key, "metadata.") {
			continue
		}
		isMarkedItem := isListItem(e.key) && m.matches(e.value)
		if isMarkedItem || m.matches(e.key) {
			parents[e.parent] = true
		}
	}
	var beside []entry
	for _, e := range all {
		if parents[e.parent] {
			beside = append(beside, e)
		}
	}
	return beside
}

// Remaining returns those of some additions that this later snapshot has too.
func (s Snapshot) Remaining(additions []Addition, earlier Snapshot, excused []Marks) []Addition {
	m := newMatcher(excused...)
	before := earlier.byUID()
	now := s.byUID()
	var remaining []Addition
	for _, a := range additions {
		if left, ok := a.remainsIn(now[a.UID], before[a.UID], m); ok {
			remaining = append(remaining, left)
		}
	}
	return remaining
}

// remainsIn returns what is left of an addition in its object. That, or its old version, may be nil.
func (a Addition) remainsIn(o, old *unstructured.Unstructured, excused matcher) (Addition, bool) {
	if o == nil {
		return Addition{}, false
	}
	if a.isWholeObject() {
		return a, true
	}
	var before []entry
	if old != nil {
		before = entries(old)
	}
	var now []entry
	for _, e := range entries(o) {
		// A marked field is kept because it excuses the other fields of its list item.
		if a.hasKey(e.key) || excused.matchesEntry(e) {
			now = append(now, e)
		}
	}
	return growth(o, before, now, excused)
}

// ObjectsOf returns the objects that are, or hold, some additions.
func (s Snapshot) ObjectsOf(additions []Addition) Snapshot {
	byUID := s.byUID()
	var objects Snapshot
	for _, a := range additions {
		objects = append(objects, byUID[a.UID])
	}
	return objects
}

// HasMarks reports whether an addition has the marks of some clusters.
func (s Snapshot) HasMarks(a Addition, marks Marks) bool {
	i := slices.IndexFunc(s, func(o *unstructured.Unstructured) bool { return string(o.GetUID()) == a.UID })
	if i < 0 {
		return false
	}
	object := Snapshot{s[i]}
	for _, marked := range object.Leftovers(marks, "") {
		if a.isWholeObject() || len(marked.Keys) == 0 {
			return true
		}
		if slices.ContainsFunc(marked.Keys, a.hasKey) {
			return true
		}
	}
	return false
}
