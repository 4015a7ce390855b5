package leakscan

import (
	"slices"
	"strings"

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
	addresses := []string{kube.EndpointHost(o), kube.String(o, "spec", "providerID")}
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

func (w Words) has(address string) bool { return strings.Contains(string(w), normalize(address)) }

// Exclusive drops the addresses that tell nothing: those that were written somewhere before the run, as
// in a pool, and those that another cluster has now.
func (m Marks) Exclusive(before Words, now Snapshot) Marks {
	if len(m.Addresses) == 0 {
		return m
	}
	var ofOthers Snapshot
	for _, o := range now {
		cluster := o.GetLabels()[kube.ClusterNameLabel]
		if cluster != "" && !strings.Contains(cluster, m.Token) {
			ofOthers = append(ofOthers, o)
		}
	}
	others := ofOthers.Words()
	var exclusive []string
	for _, address := range m.Addresses {
		if !before.has(address) && !others.has(address) {
			exclusive = append(exclusive, address)
		}
	}
	m.Addresses = exclusive
	return m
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
		cluster := o.GetLabels()[kube.ClusterNameLabel]
		if live[o.GetNamespace()+"/"+cluster] {
			marks.UIDs = append(marks.UIDs, string(o.GetUID()))
			marks.Addresses = append(marks.Addresses, AddressesOf(o)...)
		}
	}
	slices.Sort(marks.Addresses)
	marks.Addresses = slices.Compact(marks.Addresses)
	return marks
}
