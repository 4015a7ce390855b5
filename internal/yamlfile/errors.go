package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A FieldError says which part of a value is wrong, so that Locate can find its line.
type FieldError struct {
	Path []string
	Err  error
}

func (e *FieldError) Error() string { return strings.Join(e.Path, ".") + ": " + e.Err.Error() }

func (e *FieldError) Unwrap() error { return e.Err }

// At places an error, unless it is nil, under a path.
func At(err error, path ...string) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*FieldError](err); ok {
		return &FieldError{Path: slices.Concat(path, inner.Path), Err: inner.Err}
	}
	return &FieldError{Path: path, Err: err}
}

// Malformed rewords an error of the YAML parser as one line. It looks in data, if given, for a common cause.
func Malformed(file string, data []byte, err error) error {
	text := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")
	// The parser counts from 0 here, and leaves a 0 out.
	if strings.HasPrefix(text, "found ") || strings.HasPrefix(text, "did not find ") || strings.HasPrefix(text, "mapping values ") {
		text = "line 1: " + text
	}
	return fmt.Errorf("%s: malformed YAML: %s%s", file, text, pastedIn(data, text))
}

// pastedIn points to the first thing that an editor or a web page adds, and that the parser's words do not name.
func pastedIn(data []byte, complaint string) string {
	// A script in a block of text may rightly have tabs.
	mayBeTab := strings.Contains(complaint, "cannot start any token") || strings.Contains(complaint, " tab ")
	n := 0
	for line := range strings.Lines(string(data)) {
		n++
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence", n)
		case mayBeTab && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML takes only spaces", n)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", n)
		}
	}
	return ""
}

// Nearest returns the valid name that is fewest edits away, and how many.
func Nearest[S ~string](name S, valid []S) (nearest S, edits int) {
	for i, candidate := range valid {
		d := levenshtein.ComputeDistance(strings.ToLower(string(name)), strings.ToLower(string(candidate)))
		if i == 0 || d < edits {
			nearest, edits = candidate, d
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

// First returns the first error that is not nil.
func First(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
