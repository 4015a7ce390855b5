package chaos

import (
	"errors"

	"k8s.io/apimachinery/pkg/labels"
)

// A Place is the cluster in which a step looks for its target.
type Place string

// The places. With several workload clusters, a step looks in the first.
const (
	Management Place = "management"
	Workload   Place = "workload"
)

// A Selector is a label selector as kubectl takes it, such as "tier=web,!canary".
type Selector string

// UnmarshalYAML also reads a mapping of labels to their values.
func (s *Selector) UnmarshalYAML(unmarshal func(any) error) error {
	var text string
	if unmarshal(&text) == nil {
		*s = Selector(text)
		return nil
	}
	var set labels.Set
	if unmarshal(&set) != nil {
		return errors.New(`want a selector such as "tier=web", or a mapping of labels to their values`)
	}
	*s = Selector(set.String())
	return nil
}

// A PatchOperation is one operation of a JSON patch, as in RFC 6902.
type PatchOperation struct {
	Op    string `yaml:"op" json:"op"`
	Path  string `yaml:"path" json:"path"`
	From  string `yaml:"from,omitempty" json:"from,omitempty"`
	Value any    `yaml:"value,omitempty" json:"value"`
}
