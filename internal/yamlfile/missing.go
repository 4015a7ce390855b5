package yamlfile

import (
	"errors"
	"slices"
	"strings"
)

// Missing lists all that a run needs and lacks, so that the user learns of it at once.
type Missing struct{ Variables, Files []string }

func (m *Missing) Error() string {
	var parts []string
	if len(m.Variables) > 0 {
		parts = append(parts, "variables without values: "+joinDistinct(m.Variables))
	}
	if len(m.Files) > 0 {
		parts = append(parts, "absent files: "+joinDistinct(m.Files))
	}
	return "the run lacks what it needs; " + strings.Join(parts, "; ")
}

func joinDistinct(names []string) string {
	sorted := slices.Sorted(slices.Values(names))
	return strings.Join(slices.Compact(sorted), ", ")
}

// Absorb adds what an error says is missing. It returns any other error.
func (m *Missing) Absorb(err error) error {
	more, ok := errors.AsType[*Missing](err)
	if !ok {
		return err
	}
	m.Variables = append(m.Variables, more.Variables...)
	m.Files = append(m.Files, more.Files...)
	return nil
}

// Err is nil if nothing is missing.
func (m *Missing) Err() error {
	if len(m.Variables) == 0 && len(m.Files) == 0 {
		return nil
	}
	return m
}
