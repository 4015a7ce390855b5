package timeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Write is a controller's request to change an object, by a name that holds from run to run.
type Write struct {
	Verb string `json:"verb"`
	Kind string `json:"kind"`
	// Role is control-plane, worker, cluster or shared, or for a cluster's Secret the end of its name.
	Role string `json:"role"`
	// Changes has the one that matters most first. A create and a delete have none.
	Changes []string `json:"changes,omitempty"`
	// By is the manager, as faults call it. Killable means that its death erases nothing.
	By       string `json:"by"`
	Killable bool   `json:"killable,omitempty"`
	// Watched means that the manager watches the kind, and so will hear of its own write.
	Watched bool `json:"watched,omitempty"`
	// Fault is what was done to the write, if anything was.
	Fault string `json:"fault,omitempty"`
	// Injection numbers the injection that did it.
	Injection int `json:"injection,omitempty"`
	// Foreign marks another scenario's write, whose fault keeps back news of this one's objects too.
	Foreign bool `json:"foreign,omitempty"`
	// Error says why that fault could not be carried out.
	Error string `json:"error,omitempty"`
}

// Name is "VERB KIND ROLE", and then the change that matters most.
func (w Write) Name() string {
	words := []string{w.Verb, w.Kind, w.Role}
	if len(w.Changes) > 0 {
		words = append(words, w.Changes[0])
	}
	return strings.Join(words, " ")
}

// Is reports whether a name fits. Any of the changes will do, since a controller does not always batch them alike.
func (w Write) Is(name string) bool {
	words := strings.Fields(name)
	if len(words) < 3 || !slices.Equal(words[:3], []string{w.Verb, w.Kind, w.Role}) {
		return false
	}
	return len(words) == 3 || slices.Contains(w.Changes, words[3])
}

// ValidateWriteName says what is wrong with a name.
func ValidateWriteName(name string) error {
	words := strings.Fields(name)
	if len(words) < 3 || len(words) > 4 {
		const example = "patch Machine worker +finalizer"
		return fmt.Errorf("the write %q must be a verb, a kind, a role and maybe a change, such as %q", name, example)
	}
	if len(words) == 4 && (words[0] == "create" || words[0] == "delete") {
		return fmt.Errorf("the write %q has a change, which only patch and update take", name)
	}
	return yamlfile.OneOf("verb", words[0], "create", "patch", "update", "delete")
}
