package template

import (
	"bytes"
	"fmt"
	"slices"

	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Placeholder is put in for a variable without a value.
const Placeholder = "x"

// Sketch substitutes each variable's default, or else Placeholder, and names the variables that Unset would.
// No value spans lines, so each line keeps its number.
func Sketch(template []byte, lookup func(string) (string, bool)) (text []byte, missing []string, err error) {
	template, err = yamlfile.ToUTF8(template)
	if err != nil {
		return nil, nil, err
	}
	required, err := requiredVariables(template)
	if err != nil {
		return nil, nil, err
	}
	valueOf := func(name string) (string, error) {
		if slices.Contains(required, name) {
			return Placeholder, nil
		}
		return "", nil
	}
	text, err = yamlprocessor.NewSimpleProcessor().Process(template, valueOf)
	return text, withoutValues(required, lookup), err
}

// Unset names, in order, a template's variables that have neither a value nor a default.
func Unset(template []byte, lookup func(string) (string, bool)) ([]string, error) {
	template, err := yamlfile.ToUTF8(template)
	if err != nil {
		return nil, err
	}
	required, err := requiredVariables(template)
	if err != nil {
		return nil, err
	}
	return withoutValues(required, lookup), nil
}

// requiredVariables names, in order, those that have no default.
func requiredVariables(template []byte) ([]string, error) {
	defaults, err := yamlprocessor.NewSimpleProcessor().GetVariableMap(template)
	if err != nil {
		return nil, locate(template, err)
	}
	var names []string
	for name, fallback := range defaults {
		if fallback == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func withoutValues(names []string, lookup func(string) (string, bool)) []string {
	var unset []string
	for _, name := range names {
		if _, set := lookup(name); !set {
			unset = append(unset, name)
		}
	}
	return unset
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
