// Package policy holds what a profile and the known issues say about judging a run.
package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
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
	return a.Kind == kind && glob(a.Name, name) && (a.Key == "" || key != "" && glob(a.Key, key))
}

func glob(pattern, name string) bool {
	// path.Match stops a star at a slash, and label keys contain them.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return pattern == "" || matched
}

// A KnownIssue is an upstream bug. Scenarios names those that are sure to meet it.
type KnownIssue struct {
	ID        string   `yaml:"id" json:"id"`
	Component string   `yaml:"component" json:"component"`
	Versions  string   `yaml:"versions" json:"versions"`
	Scenarios []string `yaml:"scenarios" json:"scenarios"`
	// After holds globs for the steps that bring it on, such as "force-delete MachineSet". With it the issue
	// applies in any scenario that takes such a step, and in no other. "*" asks for no step at all.
	After     []string `yaml:"after" json:"after,omitempty"`
	Violation Pattern  `yaml:"violation" json:"violation"`
	// Consequences are the other violations that may come with it.
	Consequences []Pattern `yaml:"consequences" json:"consequences,omitempty"`
	// Racy marks a bug that the scenarios cannot force, so that a pass does not disprove it.
	Racy       bool   `yaml:"racy" json:"racy,omitempty"`
	Cause      string `yaml:"cause" json:"cause"`
	Link       string `yaml:"link" json:"link"`
	Workaround string `yaml:"workaround" json:"workaround"`
}

// Follows reports whether what a scenario did can bring the issue on.
func (k KnownIssue) Follows(done []string) bool {
	if len(k.After) == 0 || slices.Contains(k.After, "*") {
		return true
	}
	return slices.ContainsFunc(k.After, func(pattern string) bool {
		return slices.ContainsFunc(done, func(step string) bool { return glob(pattern, step) })
	})
}

// A Pattern identifies a violation. Its Kind is "*" where that depends on the provider.
type Pattern struct {
	Invariant chaos.Invariant `yaml:"invariant" json:"invariant"`
	Kind      string          `yaml:"kind" json:"kind"`
	Reason    string          `yaml:"reason" json:"reason"`
	// Cause narrows it to one for which the record shows this cause.
	Cause string `yaml:"cause" json:"cause,omitempty"`
	// Mentions narrows it to one whose message, or whose object's last logged error or warning, has these words.
	Mentions string `yaml:"mentions" json:"mentions,omitempty"`
}

// The causes that a record can show for a violation.
const (
	// InfraMachineGone: a Machine's infrastructure machine was deleted before it was provisioned.
	InfraMachineGone = "InfraMachineGone"
	// LossUnnoticed: the endpoint does not answer, and the infrastructure cluster says that it is ready.
	LossUnnoticed = "LossUnnoticed"
	// ControlPlaneOrphans: the surplus is exactly the parts that the control plane made for no Machine.
	ControlPlaneOrphans = "ControlPlaneOrphans"
	// NeverFinalized: the Cluster went before core had given it a finalizer.
	NeverFinalized = "NeverFinalized"
)

// Selects reports whether a pattern names a scenario: by its name, by the name
// that it is a variant of, or as GROUP/*.
func Selects(pattern, scenario string) bool {
	return pattern == scenario || pattern == "*" || strings.HasPrefix(scenario, strings.TrimSuffix(pattern, "/*")+"/")
}

func selectsAny(patterns []string, scenario string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return Selects(p, scenario) })
}

// For narrows a policy to one scenario and to the component versions under test.
// An issue that names versions does not apply to a component whose version is not known.
func (p Policy) For(scenario string, versions map[string]string) Policy {
	p.Waivers = slices.DeleteFunc(slices.Clone(p.Waivers), func(w Waiver) bool {
		return w.Scenarios != nil && !selectsAny(w.Scenarios, scenario)
	})
	p.KnownIssues = slices.DeleteFunc(slices.Clone(p.KnownIssues), func(k KnownIssue) bool {
		version, versionErr := semver.ParseTolerant(versions[k.Component])
		affected, rangeErr := parseRange(k.Versions)
		inRange := k.Versions == "" || versionErr == nil && rangeErr == nil && affected(version)
		return !inRange || !selectsAny(k.Scenarios, scenario) && len(k.After) == 0
	})
	for i, k := range p.KnownIssues {
		// Only the scenarios that it names are known to force it.
		p.KnownIssues[i].Racy = k.Racy || !selectsAny(k.Scenarios, scenario)
	}
	return p
}

func parseRange(versions string) (semver.Range, error) {
	affected, err := semver.ParseRange(strings.ReplaceAll(versions, "v", ""))
	if err != nil {
		return nil, fmt.Errorf("%q is not a version range such as \">=v1.14.0 <v1.15.0\"", versions)
	}
	return affected, nil
}

// Validate returns the first mistake as an yamlfile.FieldError.
func (p Policy) Validate() error {
	var errs []error
	if p.Endpoint != "" {
		errs = append(errs, yamlfile.At(yamlfile.OneOf("endpoint policy", p.Endpoint, Recover, Report, Block), "endpointPolicy"))
	}
	for i, w := range p.Waivers {
		errs = append(errs, yamlfile.At(yamlfile.First(invariant(w.Invariant), required("reason", w.Reason)), "waivers", strconv.Itoa(i)))
	}
	for i, a := range p.AllowedLeftovers {
		err := yamlfile.First(required("kind", a.Kind), required("reason", a.Reason), validGlob("name", a.Name), validGlob("key", a.Key))
		errs = append(errs, yamlfile.At(err, "allowedLeftovers", strconv.Itoa(i)))
	}
	for i, k := range p.KnownIssues {
		errs = append(errs, yamlfile.At(k.validate(), "knownIssues", strconv.Itoa(i)))
	}
	return yamlfile.First(errs...)
}

func (k KnownIssue) validate() error {
	var rangeErr error
	if k.Versions != "" {
		_, rangeErr = parseRange(k.Versions)
	}
	errs := []error{
		required("id", k.ID), required("component", k.Component), yamlfile.At(rangeErr, "versions"),
		required("scenarios", strings.Join(slices.Concat(k.Scenarios, k.After), "")), yamlfile.At(k.Violation.validate(), "violation"),
		required("link", k.Link), required("workaround", k.Workaround),
	}
	for _, pattern := range k.After {
		errs = append(errs, required("after", pattern), validGlob("after", pattern))
	}
	for i, c := range k.Consequences {
		errs = append(errs, yamlfile.At(c.validate(), "consequences", strconv.Itoa(i)))
	}
	return yamlfile.First(errs...)
}

func (p Pattern) validate() error {
	var causeErr error
	if p.Cause != "" {
		causeErr = yamlfile.OneOf("cause", p.Cause, InfraMachineGone, LossUnnoticed, ControlPlaneOrphans, NeverFinalized)
	}
	return yamlfile.First(invariant(p.Invariant), required("kind", p.Kind), required("reason", p.Reason), yamlfile.At(causeErr, "cause"))
}

func invariant(name chaos.Invariant) error {
	return yamlfile.At(yamlfile.OneOf("invariant", name, chaos.Terminates, chaos.NoLeak, chaos.Order, chaos.Recovers,
		chaos.SameEndpoint, chaos.Visible, chaos.AtMostOne, chaos.NoCollateral, chaos.SameState, chaos.NoCrash, chaos.Settles), "invariant")
}

func validGlob(field, pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil {
		return yamlfile.At(fmt.Errorf("%q: %w", pattern, err), field)
	}
	return nil
}

func required(field, value string) error {
	if strings.TrimSpace(value) == "" {
		return yamlfile.At(errors.New(field+" is required"), field)
	}
	return nil
}
