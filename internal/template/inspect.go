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
	processor := yamlprocessor.NewSimpleProcessor()
	defaults, err := processor.GetVariableMap(template)
	if err != nil {
		return nil, nil, locate(template, err)
	}
	values := map[string]string{}
	for name, fallback := range defaults {
		if _, set := lookup(name); fallback == nil {
			if values[name] = "x"; !set {
				missing = append(missing, name)
			}
		}
	}
	slices.Sort(missing)
	text, err = processor.Process(template, func(name string) (string, error) { return values[name], nil })
	return text, missing, err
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
