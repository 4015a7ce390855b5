package template

import (
	"bytes"
	"fmt"
	"slices"

	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"
)

// Sketch substitutes as Render does, but puts a stand-in for each variable without a value, and names those.
// No value spans lines, so each line keeps its number.
func Sketch(template []byte, lookup func(string) (string, bool)) (text []byte, missing []string, err error) {
	template = bytes.TrimPrefix(template, []byte("\ufeff"))
	required, err := Unset(template, func(string) (string, bool) { return "", false })
	if err != nil {
		return nil, nil, err
	}
	text, err = yamlprocessor.NewSimpleProcessor().Process(template, func(name string) (string, error) {
		if slices.Contains(required, name) {
			return StandIn, nil
		}
		return "", nil
	})
	return text, slices.DeleteFunc(required, func(name string) bool { _, set := lookup(name); return set }), err
}

// StandIn takes the place of a variable without a value.
const StandIn = "x"

// Unset names, in order, a template's variables that have neither a value nor a default.
func Unset(template []byte, lookup func(string) (string, bool)) (names []string, err error) {
	defaults, err := yamlprocessor.NewSimpleProcessor().GetVariableMap(template)
	if err != nil {
		return nil, locate(template, err)
	}
	for name, fallback := range defaults {
		if _, set := lookup(name); fallback == nil && !set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// locate finds the first line that cannot be substituted, since the processor does not say.
func locate(template []byte, err error) error {
	n := 0
	for line := range bytes.Lines(template) {
		n++
		if _, lineErr := yamlprocessor.NewSimpleProcessor().GetVariableMap(line); lineErr != nil {
			return fmt.Errorf("line %d: malformed variable: %w", n, lineErr)
		}
	}
	return fmt.Errorf("malformed variable: %w", err)
}
