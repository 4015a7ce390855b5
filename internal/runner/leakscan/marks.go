package leakscan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// Marks are what a provider can know a run's clusters by.
type Marks struct {
	// Token is part of all their names.
	Token string `json:"token"`
	// UIDs are those of their objects.
	UIDs []string `json:"uids,omitempty"`
	// Addresses are their endpoints, their machines' addresses and their provider IDs.
	Addresses []string `json:"addresses,omitempty"`
	// Names count as whole words, as addresses do.
	Names []string `json:"-"`
}

// AddressesOf returns the addresses and the provider ID that the contract lets an object have.
func AddressesOf(o *unstructured.Unstructured) []string {
	host := kube.String(o, "spec", "controlPlaneEndpoint", "host")
	addresses := []string{host, kube.String(o, "spec", "providerID")}
	items, _, _ := unstructured.NestedSlice(o.Object, "status", "addresses")
	for _, item := range items {
		fields, _ := item.(map[string]any)
		address, _ := fields["address"].(string)
		addresses = append(addresses, address)
	}
	return slices.DeleteFunc(addresses, func(address string) bool { return address == "" })
}

// Words is all the text of some objects, in the form in which addresses are compared.
type Words string

// Words returns the names, keys and values of a snapshot.
func (s Snapshot) Words() Words {
	var text strings.Builder
	for _, o := range s {
		text.WriteString(normalize(o.GetName()))
		for _, e := range entries(o) {
			text.WriteString(normalize(e.key))
			text.WriteString(normalize(e.value))
		}
	}
	return Words(text.String())
}

// normalize joins words with dashes and puts one at each end, since a name or a key cannot hold
// the dots, colons and slashes of an address.
func normalize(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return "-" + strings.Join(words, "-") + "-"
}

// Exclusive drops the addresses that tell nothing: those that were written somewhere before the run, as
// in a pool, and those that another cluster has now.
func (m Marks) Exclusive(before Words, now Snapshot) Marks {
	if len(m.Addresses) == 0 {
		return m
	}
	others := slices.DeleteFunc(slices.Clone(now), func(o *unstructured.Unstructured) bool {
		cluster := o.GetLabels()[kube.ClusterNameLabel]
		return cluster == "" || strings.Contains(cluster, m.Token)
	}).Words()
	m.Addresses = slices.DeleteFunc(slices.Clone(m.Addresses), func(address string) bool {
		return strings.Contains(string(before), normalize(address)) || strings.Contains(string(others), normalize(address))
	})
	return m
}

// A matcher finds the marks of some runs in text.
type matcher struct {
	tokens, addresses []string
	uids              map[string]bool
}

func newMatcher(all ...Marks) matcher {
	m := matcher{uids: map[string]bool{}}
	for _, marks := range all {
		if marks.Token != "" {
			m.tokens = append(m.tokens, marks.Token)
		}
		for _, uid := range marks.UIDs {
			m.uids[strings.ReplaceAll(uid, "-", "")] = true
		}
		for _, address := range slices.Concat(marks.Addresses, marks.Names) {
			m.addresses = append(m.addresses, normalize(address))
		}
	}
	return m
}

// Matcher returns a test for whether a text has any of some marks.
func Matcher(all ...Marks) func(text string) bool { return newMatcher(all...).in }

// uidWords matches a UID in normalized text, with its dashes or without.
var uidWords = regexp.MustCompile(`-[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}\b`)

const uidDigits = 32

func (m matcher) in(text string) bool {
	if slices.ContainsFunc(m.tokens, func(token string) bool { return strings.Contains(text, token) }) {
		return true
	}
	if len(m.uids) == 0 && len(m.addresses) == 0 {
		return false
	}
	words := normalize(text)
	if slices.ContainsFunc(m.addresses, func(address string) bool { return strings.Contains(words, address) }) {
		return true
	}
	if len(text) < uidDigits {
		return false
	}
	return slices.ContainsFunc(uidWords.FindAllString(words, -1), func(uid string) bool { return m.uids[strings.ReplaceAll(uid, "-", "")] })
}

func (m matcher) inEntry(e entry) bool { return m.in(e.key) || m.in(e.value) }

// owns holds for an object that is a cluster's as a whole.
func (m matcher) owns(o *unstructured.Unstructured) bool {
	names := []string{o.GetNamespace(), o.GetName()}
	for _, value := range o.GetLabels() {
		names = append(names, value)
	}
	for _, owner := range o.GetOwnerReferences() {
		names = append(names, owner.Name, string(owner.UID))
	}
	return slices.ContainsFunc(names, m.in)
}

// LiveMarks returns those of the clusters that exist, whoever made them. They have no token, since a
// stranger's cluster may be called "a": its name counts only as a whole word.
func (s Snapshot) LiveMarks() Marks {
	var marks Marks
	live := map[string]bool{}
	for _, cluster := range s.Clusters() {
		live[cluster.GetNamespace()+"/"+cluster.GetName()] = true
		marks.UIDs = append(marks.UIDs, string(cluster.GetUID()))
		marks.Names = append(marks.Names, cluster.GetName())
	}
	for _, o := range s {
		if live[o.GetNamespace()+"/"+o.GetLabels()[kube.ClusterNameLabel]] {
			marks.UIDs = append(marks.UIDs, string(o.GetUID()))
			marks.Addresses = append(marks.Addresses, AddressesOf(o)...)
		}
	}
	slices.Sort(marks.Addresses)
	marks.Addresses = slices.Compact(marks.Addresses)
	return marks
}
