package journal

import (
	"path/filepath"
	"time"
)

// A Workload holds what one scenario, or one bystander, has made on a cluster that outlives the run.
type Workload struct{ *journal[WorkloadEntries] }

// WorkloadEntries are each written down before they are made.
type WorkloadEntries struct {
	FormatVersion int `json:"formatVersion"`
	ManagementCluster
	// Profile is a built-in provider's name or a file. It is empty for a provider that is written in Go.
	Profile   string   `json:"profile,omitempty"`
	Namespace string   `json:"namespace"`
	Token     string   `json:"token"`
	Clusters  []string `json:"clusters"`
	// Real means that the machines outlive the management cluster.
	Real bool `json:"real,omitempty"`
	// Bound is how long the clusters may take to go.
	Bound time.Duration `json:"bound"`
	// Outside lists the template's objects that are outside the namespace.
	Outside []Object `json:"outside,omitempty"`
	// Faults lists those that have not been undone, oldest first.
	Faults []Fault `json:"faults,omitempty"`
}

// A ManagementCluster is a management cluster. ID tells it from another that has taken over its address or its kubeconfig.
type ManagementCluster struct {
	Kubeconfig string `json:"kubeconfig"`
	Context    string `json:"context"`
	Server     string `json:"server"`
	ID         string `json:"id"`
	// Ephemeral marks a cluster of `capsize up`, whose kubeconfig goes when it does.
	Ephemeral bool `json:"ephemeral,omitempty"`
}

// An Object is one at cluster scope, or in a namespace that is not the run's.
type Object struct {
	Namespace  string `json:"namespace,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// A Fault has all that it takes to make the fault again, so as to undo it.
type Fault struct {
	Name   string            `json:"name"`
	Params map[string]string `json:"params,omitempty"`
}

func claims(cache string) string { return filepath.Join(cache, "claims") }

// OpenWorkload writes down a namespace.
func OpenWorkload(cache string, h WorkloadEntries) (*Workload, error) {
	h.FormatVersion = formatVersion
	j, err := openJournal(claims(cache), h.Namespace, h)
	if err != nil {
		return nil, err
	}
	return &Workload{j}, nil
}

// Note changes the holdings and saves them. With no claim there is nothing to write down.
func (c *Workload) Note(change func(*WorkloadEntries)) error {
	if c == nil {
		return nil
	}
	return c.journal.Note(change)
}

// Path returns the claim's file.
func (c *Workload) Path() string { return c.path }

// claimed holds if clusters are still written down for the management cluster whose private folder is dir.
func claimed(cache, dir string) (found bool) {
	journals, _ := abandoned[WorkloadEntries](claims(cache)) // Whoever settles claims reports those that cannot be read.
	for _, j := range journals {
		found = found || filepath.Dir(j.entries.Kubeconfig) == dir
		_ = j.Close(false)
	}
	return found
}

// AbandonedWorkloads takes over the claims of runs that have ended. The caller must close them.
func AbandonedWorkloads(cache string) ([]*Workload, error) {
	journals, err := abandoned[WorkloadEntries](claims(cache))
	var found []*Workload
	for _, j := range journals {
		found = append(found, &Workload{j})
	}
	return found, err
}
