package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Invariants lists those that a waiver or a known issue can name. It follows the table in package check.
func Invariants() []chaos.Invariant {
	return []chaos.Invariant{
		chaos.Terminates, chaos.NoLeak, chaos.Order, chaos.Recovers, chaos.SameEndpoint, chaos.Visible,
		chaos.AtMostOne, chaos.NoCollateral, chaos.SameState, chaos.NoCrash, chaos.Settles,
		chaos.Eventually, chaos.Always, chaos.Moves, chaos.SameMachines,
	}
}

// Validate returns the first mistake as a yamlfile.FieldError.
func (p Policy) Validate() error {
	return yamlfile.First(
		validEndpointPolicy(p.Endpoint),
		validateEach("waivers", p.Waivers, Waiver.validate),
		validateEach("allowedLeftovers", p.AllowedLeftovers, Allowance.validate),
		validateEach("knownIssues", p.KnownIssues, KnownIssue.validate),
	)
}

func validateEach[T any](field string, items []T, validate func(T) error) error {
	for i, item := range items {
		if err := validate(item); err != nil {
			return yamlfile.At(err, field, strconv.Itoa(i))
		}
	}
	return nil
}

func (w Waiver) validate() error {
	return yamlfile.First(validInvariant(w.Invariant), required("reason", w.Reason))
}

func (a Allowance) validate() error {
	return yamlfile.First(
		required("kind", a.Kind),
		required("reason", a.Reason),
		validGlob("name", a.Name),
		validGlob("key", a.Key),
	)
}

func (k KnownIssue) validate() error {
	scenariosOrSteps := strings.Join(slices.Concat(k.Scenarios, k.After), "")
	errs := []error{
		required("id", k.ID),
		required("component", k.Component),
		validVersions("versions", k.Versions),
		validVersions("unaffected", k.Unaffected),
		required("scenarios", scenariosOrSteps),
		yamlfile.At(k.Violation.validate(), "violation"),
		required("link", k.Link),
		required("workaround", k.Workaround),
	}
	for _, pattern := range k.After {
		errs = append(errs, required("after", pattern), validGlob("after", pattern))
	}
	errs = append(errs, validateEach("consequences", k.Consequences, Pattern.validate))
	return yamlfile.First(errs...)
}

func (p Pattern) validate() error {
	return yamlfile.First(
		validInvariant(p.Invariant),
		required("kind", p.Kind),
		required("reason", p.Reason),
		validCause(p.Cause),
	)
}

func validEndpointPolicy(name string) error {
	if name == "" {
		return nil
	}
	return yamlfile.At(yamlfile.OneOf("endpoint policy", name, Recover, Report, Block), "endpointPolicy")
}

func validVersions(field, versions string) error {
	if versions == "" {
		return nil
	}
	_, err := parseRange(versions)
	return yamlfile.At(err, field)
}

func validCause(cause string) error {
	if cause == "" {
		return nil
	}
	err := yamlfile.OneOf("cause", cause,
		InfraMachineGone, LossUnnoticed, EndpointNeverSet, ControlPlaneOrphans, NeverFinalized)
	return yamlfile.At(err, "cause")
}

func validInvariant(name chaos.Invariant) error {
	return yamlfile.At(yamlfile.OneOf("invariant", name, Invariants()...), "invariant")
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
