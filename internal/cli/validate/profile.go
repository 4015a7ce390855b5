package validate

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

func (f Files) checkProfile(path string) (Finding, error) {
	finding := Finding{Kind: "profile"}
	p, err := profile.Load(path)
	if err != nil {
		return finding, err
	}
	finding.Warnings, err = p.Warnings(f.Scenarios...)
	if err != nil {
		return finding, err
	}
	absent := absentFilesOf(path, p.Written)
	finding.Warnings = append(finding.Warnings, warnOf(absentFiles, absent)...)
	if _, found := p.Templates[runner.DefaultFlavor]; !found {
		finding.Warnings = append(finding.Warnings, "it has no templates.default, so it can serve only the library")
	}

	variables := profile.Merge(p.Written.Variables, f.Options.Config.Variables, p.Exports())
	for _, flavor := range slices.Sorted(maps.Keys(p.Templates)) {
		if slices.Contains(absent, p.Written.Templates[flavor]) {
			continue
		}
		name := "the " + flavor + " template"
		missing, err := checkTemplate(path+": "+name, p.Templates[flavor], variables)
		if err != nil {
			return finding, err
		}
		finding.Warnings = append(finding.Warnings, warnOf(unsetVariables+" in "+name, missing)...)
	}
	return finding, nil
}

// absentFilesOf lists the files that the profile at a path names and that do not exist, as it names them.
func absentFilesOf(path string, written profile.Written) []string {
	names := slices.Collect(maps.Values(written.Templates))
	names = append(names, written.AddOns...)
	for _, m := range written.Managers {
		names = append(names, m.Binary, m.Manifests)
	}
	for _, command := range written.Commands {
		if program := command[0]; strings.Contains(program, "/") {
			names = append(names, program)
		}
	}
	var absent []string
	for _, name := range names {
		if _, err := os.Stat(yamlfile.Beside(path, name)); err != nil {
			absent = append(absent, name)
		}
	}
	return absent
}
