package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid name that is fewest edits away, and how many.
func Nearest[S ~string](name S, valid []S) (nearest S, edits int) {
	for i, candidate := range valid {
		distance := levenshtein.ComputeDistance(strings.ToLower(string(name)), strings.ToLower(string(candidate)))
		if i == 0 || distance < edits {
			nearest = candidate
			edits = distance
		}
	}
	return nearest, edits
}

// Unknown reports a name that is not among the valid ones.
func Unknown[S ~string](what string, name S, valid []S) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there is none here", what, name)
	}
	nearest, _ := Nearest(name, valid)
	return fmt.Errorf("unknown %s %q; the nearest is %q", what, name, nearest)
}

// OneOf returns Unknown unless the name is valid.
func OneOf[S ~string](what string, name S, valid ...S) error {
	if slices.Contains(valid, name) {
		return nil
	}
	return Unknown(what, name, valid)
}
