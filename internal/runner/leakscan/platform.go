package leakscan

import (
	"regexp"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// generatedSuffix is what the API server, and controllers that imitate it, put at the end of a name.
var generatedSuffix = regexp.MustCompile(`-[a-z0-9]{5}$`)

// MarkPlatforms compares the leftovers of a namespace with what an empty one has been given.
// It marks those that have their like there.
func (s Snapshot) MarkPlatforms(leftovers []timeline.Leftover, namespace, empty string) []timeline.Leftover {
	given := s.Leftovers(Marks{Token: empty}, empty)
	// Each thing that the empty namespace has answers for one leftover.
	spare := map[string]int{}
	for _, leftover := range given {
		for _, likeness := range likenesses(leftover, empty) {
			spare[likeness]++
		}
	}

	var marked []timeline.Leftover
	for _, leftover := range leftovers {
		leftover.Platform = true
		for _, likeness := range likenesses(leftover, namespace) {
			spare[likeness]--
			leftover.Platform = leftover.Platform && spare[likeness] >= 0
		}
		marked = append(marked, leftover)
	}
	return marked
}

// likenesses describes an object, or each of some entries, by who wrote it and by all but its namespace's name.
func likenesses(leftover timeline.Leftover, namespace string) []string {
	anyNamespace := func(text string) string { return strings.ReplaceAll(text, namespace, "*") }
	name := generatedSuffix.ReplaceAllString(anyNamespace(leftover.Name), "-*")
	parts := []string{leftover.Group, leftover.Kind, anyNamespace(leftover.Namespace), name}
	object := strings.Join(append(parts, leftover.By...), " ")
	if len(leftover.Keys) == 0 {
		return []string{object}
	}
	var all []string
	for _, key := range leftover.Keys {
		all = append(all, object+" "+anyNamespace(timeline.WithoutIndexes(key)))
	}
	return all
}
