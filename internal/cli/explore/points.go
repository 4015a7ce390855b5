// Package explore looks for failures that no scenario was written for. It records a fault-free
// lifecycle, and then runs it again with a fault at each of its writes and calls to the cloud.
package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// A Point is a place in a lifecycle where a fault can be injected: a write by its name, or the Nth call of a method.
type Point struct {
	Write  string `json:"write,omitempty"`
	Method string `json:"method,omitempty"`
	Nth    int    `json:"nth,omitempty"`
	// By is the manager that writes.
	By       string `json:"by,omitempty"`
	Killable bool   `json:"killable,omitempty"`
	// Watched means that the manager hears of its own write through a watch.
	Watched bool `json:"watched,omitempty"`
	// Step numbers the step that it comes after, in a search around a scenario, and Action is that step's.
	Step   int    `json:"step,omitempty"`
	Action string `json:"stepAction,omitempty"`
	// Teardown means that it comes after the Cluster is deleted.
	Teardown bool `json:"teardown,omitempty"`
	// Order is its place in the lifecycle.
	Order int `json:"order"`
}

func (p Point) String() string {
	name := p.Write
	if name == "" {
		name = fmt.Sprintf("call %d of %s", p.Nth, p.Method)
	}
	switch {
	case p.Step > 0:
		return fmt.Sprintf("%s after %s in step %d", name, p.Action, p.Step)
	case p.Teardown:
		return name + " in teardown"
	}
	return name
}

// isAt compares two points, which may be from different recordings.
func (p Point) isAt(other Point) bool {
	sameName := p.Write == other.Write && p.Method == other.Method && p.Nth == other.Nth
	return sameName && p.Step == other.Step && p.Teardown == other.Teardown
}

// object is what the point acts on, as far as its name tells: a kind in a role, or the method that is called.
func (p Point) object() string {
	if words := strings.Fields(p.Write); len(words) > 2 {
		return words[1] + " " + words[2]
	}
	return p.Method
}

// inCreation holds for a point of a scenario that the plain lifecycle has too.
func (p Point) inCreation() bool { return p.Action == "create" }

// isHTTPCall tells "POST /v2/servers" from a method of vCenter's, which is one word.
func (p Point) isHTTPCall() bool { return strings.Contains(p.Method, " ") }

func (p Point) isRead() bool { return hostapi.CallPattern(p.Method).IsRead() }

func (p Point) byClusterAPI() bool {
	return slices.Contains([]string{"core", "control-plane", "bootstrap"}, p.By)
}

// wordsInUpdate is the length of the name of a write that changes an object: "VERB KIND ROLE CHANGE".
// A create or a delete has no CHANGE.
const wordsInUpdate = 4

// A priority says how likely a fault at a point is to find something. The lowest is the likeliest.
type priority int

const (
	changesFinalizer priority = iota
	// createsOrDeletes covers objects, entries in shared objects, and calls to the cloud.
	createsOrDeletes
	changesOtherField
	reportsProgress
)

func (p Point) priority() priority {
	isUpdate := len(strings.Fields(p.Write)) >= wordsInUpdate
	switch {
	case strings.HasSuffix(p.Write, "finalizer"):
		return changesFinalizer
	case !isUpdate, strings.HasSuffix(p.Write, "entry"):
		return createsOrDeletes
	case strings.HasSuffix(p.Write, " progress"):
		return reportsProgress
	default:
		return changesOtherField
	}
}
