package scenarios

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/fixtures"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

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
			earlier, seen := origins[s.Name]
			if seen && earlier != origin {
				return nil, fmt.Errorf("both %s and %s have a scenario named %q", earlier, origin, s.Name)
			}
			if !seen {
				origins[s.Name] = origin
				selected = append(selected, s)
			}
		}
	}
	return selected, nil
}

// resolve returns the scenarios of one selector, and where they come from.
func resolve(rules *Rules, builtin []chaos.Scenario, selector string) ([]chaos.Scenario, string, error) {
	if !isFile(selector) {
		matches, err := matchBuiltin(builtin, selector)
		return matches, "the built-in catalogue", err
	}
	data, err := yamlfile.ReadFile(selector)
	if err != nil {
		return nil, "", err
	}
	matches, err := Parse(selector, data, rules)
	return matches, path.Clean(selector), err
}

// isFile also holds for a file that is missing, so that the error says so.
func isFile(selector string) bool {
	if extension := path.Ext(selector); extension == ".yaml" || extension == ".yml" {
		return true
	}
	info, err := os.Stat(selector)
	return err == nil && !info.IsDir()
}

func matchBuiltin(builtin []chaos.Scenario, selector string) ([]chaos.Scenario, error) {
	var matches []chaos.Scenario
	valid := Names(builtin)
	for _, s := range builtin {
		if policy.Selects(selector, s.Name) {
			matches = append(matches, s)
		}
		group, _, _ := strings.Cut(s.Name, "/")
		valid = append(valid, group+"/*")
	}
	if len(matches) == 0 {
		return nil, yamlfile.Unknown("scenario", selector, valid)
	}
	return matches, nil
}
