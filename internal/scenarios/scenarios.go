// Package scenarios reads scenario files, and checks them before anything starts.
package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/fixtures"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

type scenarioFile struct {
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
	file, document, err := yamlfile.Load[scenarioFile](name, data, "Scenario")
	if err != nil {
		return nil, err
	}
	var scenarios []chaos.Scenario
	for i, v := range file.Variants {
		if v.Name == "" || slices.ContainsFunc(file.Variants[:i], func(earlier variant) bool { return earlier.Name == v.Name }) {
			return nil, document.Locate(yamlfile.At(errors.New("each variant needs a name of its own"), "variants", strconv.Itoa(i)))
		}
		s := file.Scenario
		s.Name, s.Steps = s.Name+"/"+v.Name, slices.Concat(v.Steps, s.Steps)
		if v.Cluster != nil {
			s.Cluster = *v.Cluster
		}
		scenarios = append(scenarios, s)
	}
	if len(scenarios) == 0 {
		scenarios = []chaos.Scenario{file.Scenario}
	}
	for i, s := range scenarios {
		if rules == nil {
			break
		}
		if err := rules.Validate(s); err != nil {
			return nil, document.Locate(file.relocate(err, i))
		}
	}
	return scenarios, nil
}

// Format writes a scenario as a file that Parse reads.
func Format(s chaos.Scenario) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(scenarioFile{Header: yamlfile.Header{FormatVersion: 1, Kind: "Scenario"}, Scenario: s}); err != nil {
		return nil, fmt.Errorf("writing the scenario %s: %w", s.Name, err)
	}
	return text.Bytes(), nil
}

// relocate turns a path in the nth variant, as expanded, into a path in the file.
func (f *scenarioFile) relocate(err error, n int) error {
	field, ok := errors.AsType[*yamlfile.FieldError](err)
	if !ok || len(f.Variants) == 0 {
		return err
	}
	v := f.Variants[n]
	inVariant := field.Path[0] == "cluster" && v.Cluster != nil || field.Path[0] == "name" && scenarioName.MatchString(f.Name)
	if field.Path[0] == "steps" && len(field.Path) > 1 {
		step, _ := strconv.Atoi(field.Path[1])
		if inVariant = step < len(v.Steps); !inVariant {
			field.Path[1] = strconv.Itoa(step - len(v.Steps))
		}
	}
	if inVariant {
		return yamlfile.At(field, "variants", strconv.Itoa(n))
	}
	return field
}

// Builtin returns the built-in scenarios, in the order of their names.
func Builtin(rules *Rules) ([]chaos.Scenario, error) {
	names, err := fs.Glob(fixtures.Files(), "scenarios/*/*.yaml")
	if err != nil {
		return nil, err
	}
	var all []chaos.Scenario
	for _, name := range names {
		data, err := fs.ReadFile(fixtures.Files(), name)
		if err != nil {
			return nil, err
		}
		scenarios, err := Parse(name, data, rules)
		if err != nil {
			return nil, err
		}
		all = append(all, scenarios...)
	}
	return all, nil
}

// Names returns the names that select among some scenarios: their own, and those that they are variants of.
func Names(scenarios []chaos.Scenario) []string {
	var names []string
	for _, s := range scenarios {
		if strings.Count(s.Name, "/") > 1 {
			names = append(names, path.Dir(s.Name))
		}
		names = append(names, s.Name)
	}
	return names
}

// Select returns the scenarios that the selectors name, each once: a name, GROUP/* or a file.
// With no selector it returns all the built-in ones.
func Select(rules *Rules, selectors []string) ([]chaos.Scenario, error) {
	builtin, err := Builtin(rules)
	if err != nil || len(selectors) == 0 {
		return builtin, err
	}
	var selected []chaos.Scenario
	origins := map[string]string{}
	for _, selector := range selectors {
		matches, origin, err := resolve(rules, builtin, selector)
		if err != nil {
			return nil, err
		}
		for _, s := range matches {
			switch earlier, seen := origins[s.Name]; {
			case !seen:
				origins[s.Name], selected = origin, append(selected, s)
			case earlier != origin:
				return nil, fmt.Errorf("both %s and %s have a scenario named %q", earlier, origin, s.Name)
			}
		}
	}
	return selected, nil
}

func resolve(rules *Rules, builtin []chaos.Scenario, selector string) (matches []chaos.Scenario, origin string, err error) {
	if info, statErr := os.Stat(selector); statErr == nil && !info.IsDir() || slices.Contains([]string{".yaml", ".yml"}, path.Ext(selector)) {
		data, err := yamlfile.ReadFile(selector)
		if err != nil {
			return nil, "", err
		}
		matches, err = Parse(selector, data, rules)
		return matches, path.Clean(selector), err
	}
	matches = slices.DeleteFunc(slices.Clone(builtin), func(s chaos.Scenario) bool { return !policy.Selects(selector, s.Name) })
	if len(matches) > 0 {
		return matches, "the built-in catalogue", nil
	}
	names := Names(builtin)
	for _, s := range builtin {
		group, _, _ := strings.Cut(s.Name, "/")
		names = append(names, group+"/*")
	}
	return nil, "", yamlfile.Unknown("scenario", selector, names)
}
