package check

import (
	"cmp"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A resourceKey tells one resource from all others.
type resourceKey struct{ kind, id string }

// Without returns the resources that are not among some others.
func Without(resources, others []chaos.Resource) []chaos.Resource {
	listed := make(map[resourceKey]bool, len(others))
	for _, r := range others {
		listed[resourceKey{r.Kind, r.ID}] = true
	}
	var rest []chaos.Resource
	for _, r := range resources {
		if !listed[resourceKey{r.Kind, r.ID}] {
			rest = append(rest, r)
		}
	}
	return rest
}

// A loss is a resource that one inventory listed and the next did not.
type loss struct {
	chaos.Resource
	at time.Duration
}

func lostResources(t *timeline.Timeline) []loss {
	var losses []loss
	var last []chaos.Resource
	for _, e := range t.Events {
		if e.Inventory == nil || e.Inventory.Error != "" {
			continue
		}
		for _, r := range Without(last, e.Inventory.Resources) {
			losses = append(losses, loss{Resource: r, at: e.At})
		}
		last = e.Inventory.Resources
	}
	return losses
}

func resourceName(r chaos.Resource) string { return cmp.Or(r.Name, r.ID) }

func describe(r chaos.Resource) string { return r.Kind + " " + resourceName(r) }
