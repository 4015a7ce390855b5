package profile

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// knownIssuesFile is the format of config/known-issues.yaml, and of a profile's knownIssueFiles.
type knownIssuesFile struct {
	yamlfile.Header `yaml:",inline"`
	KnownIssues     []policy.KnownIssue `yaml:"knownIssues"`
}

// builtinKnownIssues returns those that can apply to the infrastructure provider that is the given component.
func builtinKnownIssues(component string) ([]policy.KnownIssue, error) {
	const name = "known-issues.yaml"
	data, err := fs.ReadFile(config.Files(), name)
	if err != nil {
		return nil, fmt.Errorf("reading the known issues: %w", err)
	}
	all, err := parseKnownIssues(name, data)
	if err != nil {
		return nil, err
	}

	var issues []policy.KnownIssue
	for _, issue := range all {
		// Another infrastructure provider may be installed beside this one. Its bugs excuse nothing here.
		if strings.HasPrefix(issue.Component, "infrastructure-") && issue.Component != component {
			continue
		}
		issues = append(issues, issue)
	}
	return issues, nil
}

func parseKnownIssues(name string, data []byte) ([]policy.KnownIssue, error) {
	file, document, err := yamlfile.Load[knownIssuesFile](name, data, "KnownIssues")
	if err != nil {
		return nil, err
	}
	all := policy.Policy{KnownIssues: file.KnownIssues}
	if err := all.Validate(); err != nil {
		return nil, document.Locate(err)
	}
	return file.KnownIssues, nil
}

// addKnownIssueFiles adds the issues in other files to the profile's own.
func (f *File) addKnownIssueFiles(from origin) error {
	for i, name := range f.KnownIssueFiles {
		data, err := from.readFile(name)
		if err != nil {
			return yamlfile.At(err, "knownIssueFiles", strconv.Itoa(i))
		}
		issues, err := parseKnownIssues(yamlfile.Beside(from.name, name), data)
		if err != nil {
			return err
		}
		f.KnownIssues = append(f.KnownIssues, issues...)
	}
	return nil
}
