package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// countedKinds returns the kinds of object that a scenario's same-state steps count.
func countedKinds(s chaos.Scenario) (kinds []string) {
	for _, step := range s.Steps {
		for _, key := range slices.Sorted(maps.Keys(step.Counts)) {
			if key != timeline.CountTotal && !strings.HasPrefix(key, timeline.CountInventory) {
				kinds = append(kinds, strings.TrimPrefix(key, timeline.CountFinalized))
			}
		}
	}
	return kinds
}

// checkCounts refuses a kind that no namespace can hold, whose count would always be 0.
func (r *run) checkCounts() error {
	valid := []string{timeline.CountTotal}
	for _, kind := range r.Kinds {
		if kind.Namespaced {
			valid = append(valid, kind.Name)
		}
	}
	for _, kind := range countedKinds(r.Scenario) {
		if err := yamlfile.OneOf("kind", kind, valid...); err != nil {
			return fmt.Errorf("same-state counts what a namespace of this management cluster cannot hold: %w", err)
		}
	}
	return nil
}
