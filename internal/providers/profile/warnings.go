package profile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// OwnClusterScenario is the name under which the teardown of a caller's own cluster is judged.
const OwnClusterScenario = "teardown/own-cluster"

// Warnings describes the waivers and known issues that name no scenario among the built-in ones and own,
// and the known issues that name no component.
func (p *Profile) Warnings(own ...chaos.Scenario) ([]string, error) {
	builtin, err := scenarios.Builtin(nil)
	if err != nil {
		return nil, fmt.Errorf("reading the built-in scenarios: %w", err)
	}
	names := append(scenarios.Names(slices.Concat(builtin, own)), OwnClusterScenario)

	var warnings []string
	for _, waiver := range p.Policy.Waivers {
		entry := "the waiver of " + string(waiver.Invariant)
		if waiver.Scenarios != nil && len(waiver.Scenarios) == 0 {
			const problem = " lists no scenarios, so it waives nothing; leave the field out to waive it in all"
			warnings = append(warnings, entry+problem)
		}
		warnings = append(warnings, unmatched(entry, waiver.Scenarios, names)...)
	}
	for _, issue := range p.Policy.KnownIssues {
		warnings = append(warnings, unmatched("the known issue "+issue.ID, issue.Scenarios, names)...)
		if !isComponent(issue.Component) {
			const format = "the known issue %s names the component %q; want clusterctl's name, such as cluster-api"
			warnings = append(warnings, fmt.Sprintf(format, issue.ID, issue.Component))
		}
	}
	return warnings, nil
}

// isComponent holds for a name of the form that clusterctl gives. No other has a version to hold against a range.
func isComponent(name string) bool {
	prefixes := []string{"infrastructure-", "bootstrap-", "control-plane-", "ipam-", "addon-", "runtime-extension-"}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "cluster-api" || slices.ContainsFunc(prefixes, hasPrefix)
}

// unmatched returns a warning for each of an entry's patterns that selects none of the names.
func unmatched(entry string, patterns, names []string) []string {
	// The results in these groups get their names as a run goes.
	openGroups := []string{"explore", "suite"}

	var warnings []string
	for _, pattern := range patterns {
		group, _, _ := strings.Cut(pattern, "/")
		selects := func(name string) bool { return policy.Selects(pattern, name) }
		if slices.Contains(openGroups, group) || slices.ContainsFunc(names, selects) {
			continue
		}
		candidates := names
		if strings.HasSuffix(pattern, "/*") {
			candidates = groupPatterns(slices.Concat(names, openGroups))
		}
		const format = "%s names %q, which matches no scenario; the nearest is %q"
		warning := fmt.Sprintf(format, entry, pattern, nearest(pattern, candidates))
		if strings.ContainsAny(strings.TrimSuffix(pattern, "/*"), "*?[") {
			warning += ", and the only glob is GROUP/*"
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// groupPatterns returns GROUP/* for the group of each name.
func groupPatterns(names []string) []string {
	var patterns []string
	for _, name := range names {
		group, _, _ := strings.Cut(name, "/")
		patterns = append(patterns, group+"/*")
	}
	return patterns
}

// nearest prefers a name that the pattern would match as a shell's glob, or with a group before it.
func nearest(pattern string, names []string) string {
	for _, name := range names {
		matches, _ := path.Match(pattern, name) // A malformed glob matches nothing.
		if matches || strings.HasSuffix(name, "/"+pattern) {
			return name
		}
	}
	name, _ := yamlfile.Nearest(pattern, names)
	return name
}
