package validate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// setByCapsize are the variables that every run has values for.
var setByCapsize = []string{
	"CLUSTER_NAME", "NAMESPACE", "CONTROL_PLANE_MACHINE_COUNT", "WORKER_MACHINE_COUNT",
	"KUBERNETES_VERSION", "CAPSIZE_ENDPOINT_POLICY",
}

// IsSetByCapsize reports whether every run has a value for a variable.
func IsSetByCapsize(variable string) bool { return slices.Contains(setByCapsize, variable) }

func noValues(string) (string, bool) { return "", false }

// checkTemplate names the variables that have no value, if the template could be valid once they do.
func checkTemplate(name string, data []byte, variables template.Variables) (missing []string, err error) {
	missing, err = template.Unset(data, variables.Lookup)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	missing = slices.DeleteFunc(missing, IsSetByCapsize)
	if checkSketch(name, data) == nil {
		return missing, nil
	}

	// clusterctl substitutes before it parses, so a variable may stand for whole lines.
	text, filled := template.FillBlocks(data, variables.Lookup)
	err = checkSketch(name+", with the value of "+strings.Join(filled, " and "), text)
	if err == nil {
		return missing, nil
	}
	// A mistake in the file itself comes first. With no lines added, its number is right.
	text, _ = template.FillBlocks(data, noValues)
	return nil, yamlfile.First(checkSketch(name, text), err)
}

// checkSketch checks that a template is a list of objects, with a placeholder for each variable.
func checkSketch(name string, data []byte) error {
	text, _, err := template.Sketch(data, noValues)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	objects := 0
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return yamlfile.Malformed(name, text, err)
		}
		var fields map[string]any
		if err := document.Decode(&fields); err != nil {
			return yamlfile.Malformed(name, text, err)
		}
		if fields == nil {
			continue
		}
		if fields["apiVersion"] == nil || fields["kind"] == nil {
			const problem = "a template's document needs apiVersion and kind, " +
				"and the file is no e2e config, profile or scenario"
			return fmt.Errorf("%s:%d: %s", name, document.Content[0].Line, problem)
		}
		objects++
	}
	if objects == 0 {
		return fmt.Errorf("%s: the file is empty", name)
	}
	return nil
}
