package leakscan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A matcher finds the marks of some runs in text.
type matcher struct {
	tokens []string
	// words are the addresses and names, normalized.
	words []string
	// uids have no dashes.
	uids map[string]bool
}

func newMatcher(all ...Marks) matcher {
	m := matcher{uids: map[string]bool{}}
	for _, marks := range all {
		if marks.Token != "" {
			m.tokens = append(m.tokens, marks.Token)
		}
		for _, uid := range marks.UIDs {
			m.uids[withoutDashes(uid)] = true
		}
		for _, word := range slices.Concat(marks.Addresses, marks.Names) {
			m.words = append(m.words, normalize(word))
		}
	}
	return m
}

// Matcher returns a test for whether a text has any of some marks.
func Matcher(all ...Marks) func(text string) bool { return newMatcher(all...).matches }

// uidPattern matches a UID in normalized text, with its dashes or without.
var uidPattern = regexp.MustCompile(`-[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}\b`)

const uidDigits = 32

func (m matcher) matches(text string) bool {
	if containsAny(text, m.tokens) {
		return true
	}
	if len(m.uids) == 0 && len(m.words) == 0 {
		return false
	}
	normalized := normalize(text)
	if containsAny(normalized, m.words) {
		return true
	}
	if len(text) < uidDigits {
		return false
	}
	for _, uid := range uidPattern.FindAllString(normalized, -1) {
		if m.uids[withoutDashes(uid)] {
			return true
		}
	}
	return false
}

func (m matcher) matchesEntry(e entry) bool { return m.matches(e.key) || m.matches(e.value) }

// markedKeys returns, in order, the keys of the entries that have a mark.
func (m matcher) markedKeys(all []entry) []string {
	var keys []string
	for _, e := range all {
		if m.matchesEntry(e) {
			keys = append(keys, e.key)
		}
	}
	slices.Sort(keys)
	return keys
}

// owns holds for an object that is a cluster's as a whole.
func (m matcher) owns(o *unstructured.Unstructured) bool {
	names := []string{o.GetNamespace(), o.GetName()}
	for _, value := range o.GetLabels() {
		names = append(names, value)
	}
	for _, owner := range o.GetOwnerReferences() {
		names = append(names, owner.Name, string(owner.UID))
	}
	return slices.ContainsFunc(names, m.matches)
}

// normalize joins words with dashes and puts one at each end, since a name or a key cannot hold
// the dots, colons and slashes of an address.
func normalize(text string) string {
	isBetweenWords := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := strings.FieldsFunc(strings.ToLower(text), isBetweenWords)
	return "-" + strings.Join(words, "-") + "-"
}

func withoutDashes(uid string) string { return strings.ReplaceAll(uid, "-", "") }

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
