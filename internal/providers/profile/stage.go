package profile

import (
	"slices"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Stage is how far a cluster has come.
type Stage string

// The stages, in order.
const (
	// Reconciled means that the controllers have taken up its objects.
	Reconciled Stage = "reconciled"
	// Infrastructure means that its infrastructure cluster is provisioned, and it has a control plane Machine.
	Infrastructure Stage = "infrastructure"
	// Machines means that this Machine is provisioned too.
	Machines Stage = "machines"
	// Ready means that its control plane answers and its Machines have Nodes.
	Ready Stage = "ready"
)

func stages() []Stage { return []Stage{Reconciled, Infrastructure, Machines, Ready} }

func (s Stage) validate() error { return yamlfile.OneOf("stage", s, stages()...) }

// Reaches reports whether the provider's clusters get as far as a stage.
func (s Settings) Reaches(stage Stage) bool {
	return s.StopsAt == "" || slices.Index(stages(), stage) <= slices.Index(stages(), s.StopsAt)
}

// HasBystander is false also if clusters never become ready, since a bystander that never worked proves nothing.
func (s Settings) HasBystander() bool { return !s.NoBystander && s.Reaches(Ready) }
