package validate

import (
	"errors"
	"regexp"
	"slices"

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
	notInATemplate = regexp.MustCompile(`(?m)^(formatVersion|steps|variants|managementClusterName|providers|images|variables|intervals):`)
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
	has := func(field string) bool {
		_, found := fields[field]
		return found
	}
	kind := fields["kind"].Value
	switch {
	case has("apiVersion") && !has("formatVersion"):
		return templateKind, nil
	case kind == scenarioKind || kind == profileKind:
		return kind, nil
	case kind == "KnownIssues":
		err = errors.New("known issues of your own go in a profile, under knownIssues")
	case slices.ContainsFunc(scenarioFields, has) && kind == "":
		err = errors.New("kind is missing; it is Scenario or Profile")
	case slices.ContainsFunc(scenarioFields, has):
		err = yamlfile.Unknown("kind", kind, []string{scenarioKind, profileKind})
	case slices.ContainsFunc(configFields, has):
		return configKind, nil
	default:
		return templateKind, nil
	}
	return "", document.Locate(yamlfile.At(err, "kind"))
}
