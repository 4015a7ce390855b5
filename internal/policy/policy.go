// Package policy holds what a profile and the known issues say about judging a run.
package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
)

// What a provider is expected to do about a destroyed endpoint.
const (
	Recover = "recover"
	Report  = "report"
	Block   = "block"
)

// A Policy is the part of a profile that the checks read.
type Policy struct {
	Endpoint         string       `yaml:"endpointPolicy" json:"endpointPolicy,omitempty"`
	Waivers          []Waiver     `yaml:"waivers" json:"waivers,omitempty"`
	AllowedLeftovers []Allowance  `yaml:"allowedLeftovers" json:"allowedLeftovers,omitempty"`
	KnownIssues      []KnownIssue `yaml:"knownIssues" json:"knownIssues,omitempty"`
	// Unmeasured is filled in by For. These excuse nothing, and only put a likely name to a failure.
	Unmeasured []Unmeasured `yaml:"-" json:"unmeasured,omitempty"`
	// KnownElsewhere is filled in by For too. It has the scenarios of the issues that apply only in others.
	// An exploration learns from it which faults to keep out of larger plans.
	KnownElsewhere []string `yaml:"-" json:"knownElsewhere,omitempty"`
}

// A Waiver sets an invariant aside, in the scenarios listed or, if the list is nil, in all.
type Waiver struct {
	Invariant chaos.Invariant `yaml:"invariant" json:"invariant"`
	Scenarios []string        `yaml:"scenarios" json:"scenarios,omitempty"`
	Reason    string          `yaml:"reason" json:"reason"`
}

// An Allowance permits a leftover. Name and Key are globs. With a Key it permits
// only entries in a shared object.
type Allowance struct {
	Kind   string `yaml:"kind" json:"kind"`
	Name   string `yaml:"name" json:"name,omitempty"`
	Key    string `yaml:"key" json:"key,omitempty"`
	Reason string `yaml:"reason" json:"reason"`
}

// Permits reports whether the allowance covers an object or, given a key, an entry in it.
func (a Allowance) Permits(kind, name, key string) bool {
	if a.Kind != kind || !Glob(a.Name, name) {
		return false
	}
	if a.Key == "" {
		return true
	}
	return key != "" && Glob(a.Key, key)
}

// Glob reports whether a name matches a pattern. An empty pattern matches every name.
func Glob(pattern, name string) bool {
	// path.Match stops a star at a slash, and label keys contain them.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return pattern == "" || matched
}

// Selects reports whether a pattern names a scenario: by its name, by the name
// that it is a variant of, or as GROUP/*.
func Selects(pattern, scenario string) bool {
	if pattern == scenario || pattern == "*" {
		return true
	}
	parent := strings.TrimSuffix(pattern, "/*")
	return strings.HasPrefix(scenario, parent+"/")
}

func selectsAny(patterns []string, scenario string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return Selects(p, scenario) })
}

// For narrows a policy to one scenario and to the component versions under test.
// An issue that names versions does not apply to a component whose version is not known.
func (p Policy) For(scenario string, versions map[string]string) Policy {
	var waivers []Waiver
	for _, waiver := range p.Waivers {
		if waiver.Scenarios == nil || selectsAny(waiver.Scenarios, scenario) {
			waivers = append(waivers, waiver)
		}
	}
	var issues []KnownIssue
	for _, issue := range p.KnownIssues {
		if issue.spares(versions) {
			continue
		}
		named := selectsAny(issue.Scenarios, scenario)
		if !named && len(issue.After) == 0 {
			p.KnownElsewhere = slices.Concat(p.KnownElsewhere, issue.Scenarios)
			continue
		}
		if !issue.affects(versions) {
			p.Unmeasured = append(slices.Clip(p.Unmeasured), Unmeasured{issue, versions[issue.Component]})
			continue
		}
		// Only the scenarios that it names are known to force it.
		issue.Racy = issue.Racy || !named
		issues = append(issues, issue)
	}
	p.Waivers = waivers
	p.KnownIssues = issues
	return p
}
