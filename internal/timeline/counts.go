package timeline

import "github.com/capsize-e2e/capsize/chaos"

// The keys of the object counts that are not a kind alone.
const (
	CountTotal     = "total"
	CountFinalized = "finalized/"
	CountInventory = "inventory/"
)

// ObjectCounts counts the scenario's objects and resources.
func (s *State) ObjectCounts() map[string]int {
	var own []*Tracked
	for _, o := range Present(s.Objects) {
		if o.Namespace == s.Namespace {
			own = append(own, o)
		}
	}
	return Count(own, s.OwnResources())
}

// Count counts by KIND, finalized/KIND and inventory/KIND, and in total.
func Count(objects []*Tracked, resources []chaos.Resource) map[string]int {
	counts := map[string]int{}
	for _, o := range objects {
		counts[CountTotal]++
		counts[o.Kind]++
		if len(o.Finalizers) > 0 {
			counts[CountFinalized+o.Kind]++
		}
	}
	for _, r := range resources {
		counts[CountTotal]++
		counts[CountInventory+r.Kind]++
	}
	return counts
}
