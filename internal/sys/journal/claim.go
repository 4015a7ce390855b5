package journal

import (
	"path/filepath"
	"time"
)

// A Claim holds what one scenario, or one bystander, has made on a cluster that outlives the run.
type Claim struct{ *journal[Holdings] }

// Holdings are each written down before they are made.
type Holdings struct {
	FormatVersion int `json:"formatVersion"`
	Site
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

// A Site is a management cluster. ID tells it from another that has taken over its address or its kubeconfig.
type Site struct {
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

// NewClaim writes down a namespace.
func NewClaim(cache string, h Holdings) (*Claim, error) {
	h.FormatVersion = formatVersion
	j, err := openJournal(claims(cache), h.Namespace, h)
	if err != nil {
		return nil, err
	}
	return &Claim{j}, nil
}

// Note changes the holdings and saves them. With no claim there is nothing to write down.
func (c *Claim) Note(change func(*Holdings)) error {
	if c == nil {
		return nil
	}
	return c.journal.Note(change)
}

// Path returns the claim's file.
func (c *Claim) Path() string { return c.path }

// claimed holds if clusters are still written down for the management cluster whose private folder is dir.
func claimed(cache, dir string) (found bool) {
	journals, _ := abandoned[Holdings](claims(cache)) // Whoever settles claims reports those that cannot be read.
	for _, j := range journals {
		found = found || filepath.Dir(j.entries.Kubeconfig) == dir
		_ = j.Close(false)
	}
	return found
}

// AbandonedClaims takes over the claims of runs that have ended. The caller must close them.
func AbandonedClaims(cache string) ([]*Claim, error) {
	journals, err := abandoned[Holdings](claims(cache))
	var found []*Claim
	for _, j := range journals {
		found = append(found, &Claim{j})
	}
	return found, err
}
