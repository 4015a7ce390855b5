package validate

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// The kinds of file. Only the first two say so themselves.
const (
	scenarioKind = "Scenario"
	profileKind  = "Profile"
	configKind   = "config"
	templateKind = "template"
)

var (
	scenarioFields = []string{"formatVersion", "steps", "variants"}
	configFields   = []string{"managementClusterName", "providers", "images", "variables", "intervals"}
	// notInATemplate finds the same fields in a file that does not parse.
	notInATemplate = regexp.MustCompile(
		`(?m)^(` + strings.Join(slices.Concat(scenarioFields, configFields), "|") + `):`,
	)
)

// kindOf tells the kinds of file apart by their top-level fields.
func kindOf(path string, data []byte) (string, error) {
	document, err := yamlfile.Parse(path, data)
	if err != nil && notInATemplate.Match(data) {
		return "", err
	}
	if err != nil {
		return templateKind, nil //nolint:nilerr // It has many documents, and is not YAML until it is filled in.
	}
	fields, err := yamlfile.DecodePart[map[string]yaml.Node](document)
	if err != nil {
		return "", err
	}
	kind, err := kindByFields(fields)
	if err != nil {
		return "", document.Locate(yamlfile.At(err, "kind"))
	}
	return kind, nil
}

func kindByFields(fields map[string]yaml.Node) (string, error) {
	has := func(field string) bool {
		_, found := fields[field]
		return found
	}
	kind := fields["kind"].Value
	isOurFormat := slices.ContainsFunc(scenarioFields, has)
	switch {
	case has("apiVersion") && !has("formatVersion"):
		return templateKind, nil
	case kind == scenarioKind || kind == profileKind:
		return kind, nil
	case kind == "KnownIssues":
		return "", errors.New("known issues of your own go in a profile, under knownIssues")
	case isOurFormat && kind == "":
		return "", errors.New("kind is missing; it is Scenario or Profile")
	case isOurFormat:
		return "", yamlfile.Unknown("kind", kind, []string{scenarioKind, profileKind})
	case slices.ContainsFunc(configFields, has):
		return configKind, nil
	default:
		return templateKind, nil
	}
}
