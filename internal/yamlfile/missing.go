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
	for _, list := range []struct {
		what  string
		names []string
	}{{"variables without values", m.Variables}, {"absent files", m.Files}} {
		if len(list.names) > 0 {
			parts = append(parts, list.what+": "+strings.Join(slices.Compact(slices.Sorted(slices.Values(list.names))), ", "))
		}
	}
	return "the run lacks what it needs; " + strings.Join(parts, "; ")
}

// Absorb adds what an error says is missing. It returns any other error.
func (m *Missing) Absorb(err error) error {
	more, ok := errors.AsType[*Missing](err)
	if !ok {
		return err
	}
	m.Variables, m.Files = append(m.Variables, more.Variables...), append(m.Files, more.Files...)
	return nil
}

// Err is nil if nothing is missing.
func (m *Missing) Err() error {
	if len(m.Variables)+len(m.Files) == 0 {
		return nil
	}
	return m
}
