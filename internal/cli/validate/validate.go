// Package validate checks users' files offline, and tells their kinds apart by itself.
package validate

import (
	"bytes"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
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
		parsed, _ := scenarios.Parse(path, data, nil)
		all = append(all, parsed...)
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
		return f.checkProfile(path)
	case scenarioKind:
		return f.checkScenario(path)
	case configKind:
		return checkConfig(path)
	}
	missing, err := checkTemplate(path, data, f.Options.Config.Variables)
	return Finding{Kind: "cluster template", Warnings: warnOf(unsetVariables, missing)}, err
}

func (f Files) checkScenario(path string) (Finding, error) {
	_, selectErr := framework.Select(f.Options, path)
	var missing yamlfile.Missing
	err := missing.Absorb(selectErr)
	warnings := slices.Concat(warnOf(unsetVariables, missing.Variables), warnOf(absentFiles, missing.Files))
	return Finding{Kind: "scenario", Warnings: warnings}, err
}

// What a valid file may still lack.
const (
	absentFiles    = "absent files, which may be generated"
	unsetVariables = "variables without values"
)

// warnOf returns one warning that lists the names, or none if there are none.
func warnOf(what string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(names))
	return []string{what + ": " + strings.Join(slices.Compact(sorted), ", ")}
}
