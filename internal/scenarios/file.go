// Package scenarios reads scenario files, and checks them before anything starts.
package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const fileKind = "Scenario"

// File is the format of a scenario file.
type File struct {
	yamlfile.Header `yaml:",inline"`
	chaos.Scenario  `yaml:",inline"`
	Variants        []variant `yaml:"variants,omitempty"`
}

// A variant's steps come before the scenario's own, and its cluster takes the place of that one.
type variant struct {
	Name    string       `yaml:"name"`
	Cluster *chaos.Shape `yaml:"cluster"`
	Steps   []chaos.Step `yaml:"steps"`
}

// Parse reads a scenario file and returns its variants, or else the one scenario.
// Rules that are nil check only the file's form.
func Parse(name string, data []byte, rules *Rules) ([]chaos.Scenario, error) {
	file, document, err := yamlfile.Load[File](name, data, fileKind)
	if err != nil {
		return nil, err
	}
	scenarios, err := file.expand()
	if err != nil {
		return nil, document.Locate(err)
	}
	for _, s := range scenarios {
		if err := placeCommands(s, name); err != nil {
			return nil, err
		}
	}
	if rules == nil {
		return scenarios, nil
	}
	for i, s := range scenarios {
		if err := rules.Validate(s); err != nil {
			return nil, document.Locate(file.relocate(err, i))
		}
	}
	return scenarios, nil
}

// placeCommands has a scenario's programs run beside its file, wherever Capsize is started.
func placeCommands(s chaos.Scenario, file string) error {
	for i, step := range s.Steps {
		if len(step.Run) == 0 {
			continue
		}
		dir, err := filepath.Abs(yamlfile.Beside(file, step.Dir))
		if err != nil {
			return fmt.Errorf("finding the folder of %s: %w", file, err)
		}
		s.Steps[i].Dir = dir
	}
	return nil
}

// Format writes a scenario as a file that Parse reads.
func Format(s chaos.Scenario) ([]byte, error) {
	file := File{Header: yamlfile.Header{FormatVersion: 1, Kind: fileKind}, Scenario: s}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(file); err != nil {
		return nil, fmt.Errorf("writing the scenario %s: %w", s.Name, err)
	}
	return text.Bytes(), nil
}

func (f *File) expand() ([]chaos.Scenario, error) {
	if len(f.Variants) == 0 {
		return []chaos.Scenario{f.Scenario}, nil
	}
	var scenarios []chaos.Scenario
	named := map[string]bool{}
	for i, v := range f.Variants {
		if v.Name == "" || named[v.Name] {
			return nil, yamlfile.At(errors.New("each variant needs a name of its own"), "variants", strconv.Itoa(i))
		}
		named[v.Name] = true
		s := f.Scenario
		s.Name += "/" + v.Name
		s.Steps = slices.Concat(v.Steps, s.Steps)
		if v.Cluster != nil {
			s.Cluster = *v.Cluster
		}
		scenarios = append(scenarios, s)
	}
	return scenarios, nil
}

// relocate turns a path in the nth variant, as expanded, into a path in the file.
func (f *File) relocate(err error, n int) error {
	field, ok := errors.AsType[*yamlfile.FieldError](err)
	if !ok || len(f.Variants) == 0 {
		return err
	}
	v := f.Variants[n]
	inVariant := false
	switch key := field.Path[0]; {
	case key == "name":
		inVariant = scenarioName.MatchString(f.Name)
	case key == "cluster":
		inVariant = v.Cluster != nil
	case key == "steps" && len(field.Path) > 1:
		step, _ := strconv.Atoi(field.Path[1])
		inVariant = step < len(v.Steps)
		if !inVariant {
			field.Path[1] = strconv.Itoa(step - len(v.Steps))
		}
	}
	if inVariant {
		return yamlfile.At(field, "variants", strconv.Itoa(n))
	}
	return field
}
