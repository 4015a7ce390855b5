package journal

import (
	"path/filepath"
	"time"
)

// A Workload is the journal of what one scenario, or one bystander, has created on a management
// cluster that outlives the run.
type Workload struct{ *journal[WorkloadEntries] }

// WorkloadEntries are each written down before they are created.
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
	// Claimed lists the clusters whose claims have not been released.
	Claimed []string `json:"claimed,omitempty"`
	// Faults lists those that have not been undone, oldest first.
	Faults []Fault `json:"faults,omitempty"`
}

// A ManagementCluster says how to reach one.
type ManagementCluster struct {
	Kubeconfig string `json:"kubeconfig"`
	Context    string `json:"context"`
	Server     string `json:"server"`
	// ID tells it from another that has taken over its address or its kubeconfig.
	ID string `json:"id"`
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

// OpenWorkload starts the journal of a namespace.
func OpenWorkload(cache string, entries WorkloadEntries) (*Workload, error) {
	entries.FormatVersion = formatVersion
	j, err := create(workloadDir(cache), entries.Namespace, entries)
	if err != nil {
		return nil, err
	}
	return &Workload{j}, nil
}

// Note changes the entries and saves them. It does nothing for a nil journal.
func (w *Workload) Note(change func(*WorkloadEntries)) error {
	if w == nil {
		return nil
	}
	return w.journal.Note(change)
}

// Path returns the journal's file.
func (w *Workload) Path() string { return w.path }

// AbandonedWorkloads takes over the journals of runs that have ended. The caller must close them.
func AbandonedWorkloads(cache string) ([]*Workload, error) {
	journals, err := abandoned[WorkloadEntries](workloadDir(cache))
	var workloads []*Workload
	for _, j := range journals {
		workloads = append(workloads, &Workload{j})
	}
	return workloads, err
}

// hasWorkloads reports whether a workload journal points at the management cluster with this private folder.
func hasWorkloads(cache, folder string) bool {
	// The journals of live runs count too. A file is always whole, so reading it takes no lock.
	for _, path := range journalPaths(workloadDir(cache)) {
		entries, err := read[WorkloadEntries](path)
		if err != nil {
			continue // Whoever cleans up workloads reports it.
		}
		if filepath.Dir(entries.Kubeconfig) == folder {
			return true
		}
	}
	return false
}
