// Package validate checks users' files offline, and tells their kinds apart by itself.
package validate

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Finding says what a valid file is, and what a run might still lack.
type Finding struct {
	Kind     string
	Warnings []string
}

// Files checks files against the providers and config that a run would have.
type Files struct {
	Options framework.Options
	// Scenarios are the user's own, which a profile may name.
	Scenarios []chaos.Scenario
}

// ScenariosIn returns the scenarios in some files. Check says what is wrong with a file that gives none.
func ScenariosIn(paths []string) []chaos.Scenario {
	var all []chaos.Scenario
	for _, path := range paths {
		data, _ := yamlfile.ReadFile(path)
		scenarios, _ := scenarios.Parse(path, data, nil)
		all = append(all, scenarios...)
	}
	return all
}

// Check returns an error, with the file and line, for a file that a run would refuse.
func (f Files) Check(path string) (Finding, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return Finding{}, err
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	kind, err := kindOf(path, data)
	if err != nil {
		return Finding{}, err
	}
	switch kind {
	case profileKind:
		return f.profile(path)
	case scenarioKind:
		return f.scenario(path)
	case configKind:
		return config(path)
	}
	missing, err := checkTemplate(path, data, f.Options.Config.Variables)
	return Finding{Kind: "cluster template", Warnings: listed(unsetVariables, missing)}, err
}

func (f Files) scenario(path string) (Finding, error) {
	_, err := framework.Select(f.Options, path)
	var missing yamlfile.Missing
	err = missing.Absorb(err)
	warnings := slices.Concat(listed(unsetVariables, missing.Variables), listed(absentFiles, missing.Files))
	return Finding{Kind: "scenario", Warnings: warnings}, err
}

func listed(what string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{what + ": " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")}
}

const (
	absentFiles    = "absent files, which may be generated"
	unsetVariables = "variables without values"
)

// profileParts are those of a valid profile that name variables and files.
type profileParts struct {
	Variables, Templates map[string]string
	Managers             []hostapi.Manager
}

func readProfile(path string) (profileParts, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return profileParts{}, err
	}
	document, err := yamlfile.Parse(path, data)
	if err != nil {
		return profileParts{}, err
	}
	return yamlfile.DecodePart[profileParts](document)
}

// Needs returns an *yamlfile.Missing if the providers of an e2e config cannot be installed, beside some profiles.
func Needs(ctx context.Context, configPath string, profiles []string) error {
	loaded, loadErr := framework.LoadConfig(configPath)
	c, err := install.ReadE2EConfig(configPath)
	if err = cmp.Or(loadErr, err); err != nil {
		return err
	}
	variables := template.Variables{}
	for _, path := range profiles {
		parts, _ := readProfile(path) // A built-in provider has no file.
		maps.Copy(variables, parts.Variables)
	}
	maps.Copy(variables, loaded.Variables)
	return c.Needs(ctx, variables.Lookup)
}

func (f Files) profile(path string) (Finding, error) {
	finding := Finding{Kind: "profile"}
	provider, err := framework.LoadProvider(path)
	if err != nil {
		return finding, err
	}
	own, err := readProfile(path)
	if err != nil {
		return finding, err
	}
	files := slices.Collect(maps.Values(own.Templates))
	for _, m := range own.Managers {
		files = append(files, m.Binary, m.Manifests)
	}
	absent := slices.DeleteFunc(files, func(name string) bool { _, err := os.Stat(yamlfile.Beside(path, name)); return err == nil })
	finding.Warnings, err = provider.Warnings(f.Scenarios...)
	if err != nil {
		return finding, err
	}
	finding.Warnings = append(finding.Warnings, listed(absentFiles, absent)...)
	if _, ok := provider.Templates[runner.DefaultFlavor]; !ok {
		finding.Warnings = append(finding.Warnings, "it has no templates.default, so it can serve only the library")
	}
	variables := template.Variables{}
	maps.Copy(variables, own.Variables)
	maps.Copy(variables, f.Options.Config.Variables)
	for _, flavor := range slices.Sorted(maps.Keys(provider.Templates)) {
		if slices.Contains(absent, own.Templates[flavor]) {
			continue
		}
		missing, err := checkTemplate(path+": the "+flavor+" template", provider.Templates[flavor], variables)
		if err != nil {
			return finding, err
		}
		finding.Warnings = append(finding.Warnings, listed(unsetVariables+" in the "+flavor+" template", missing)...)
	}
	return finding, nil
}

func config(path string) (Finding, error) {
	if _, err := framework.LoadConfig(path); err != nil {
		return Finding{}, err
	}
	c, err := install.ReadE2EConfig(path)
	if len(c.Providers) == 0 {
		return Finding{Kind: "fragment of an e2e config: it lists no providers"}, err
	}
	return Finding{Kind: "e2e config", Warnings: listed(absentFiles, c.AbsentFiles())}, err
}
