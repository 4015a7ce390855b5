package profile

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/providers/builtin"
	"github.com/capsize-e2e/capsize/internal/providers/command"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// maxResources limits an inventory, since every scenario calls it every few seconds.
const maxResources = 100_000

// Prepare lays the profile between the defaults and the user's config. env is nil when nothing is to run.
func (p *Profile) Prepare(overrides Overrides, env *runner.Env) (*runner.Provider, error) {
	if !providerName.MatchString(p.Name) {
		return nil, fmt.Errorf("the provider's name %q must be lower-case words joined by -", p.Name)
	}
	defaults, err := e2econfig.Defaults()
	if err != nil {
		return nil, err
	}
	issues, err := builtinKnownIssues(p.Component)
	if err != nil {
		return nil, err
	}
	code := builtin.CodeOf(p.Base, env)
	prepared := &runner.Provider{
		Name:          p.Name,
		Note:          p.Note,
		Component:     p.Component,
		Builtin:       p.IsBuiltin(),
		Templates:     p.Templates,
		Absent:        p.Absent,
		Variables:     Merge(defaults.Variables, p.Variables, overrides.Variables, p.exportsIn(env)),
		Intervals:     Merge(defaults.Intervals, p.Intervals, overrides.Intervals),
		Catalog:       faults.NewCatalog(slices.Concat(code.Faults, p.Faults)),
		Policy:        p.Policy,
		Inventory:     code.Inventory,
		Calls:         code.Calls,
		Purge:         code.Purge,
		SetupFailures: p.SetupFailures,
	}
	prepared.Policy.KnownIssues = slices.Concat(p.Policy.KnownIssues, issues)
	if p.Inventory != nil {
		prepared.Inventory = func(ctx context.Context) ([]chaos.Resource, error) {
			return p.limitedInventory(command.WithExports(ctx, p.exportsIn(env)))
		}
	}
	if env == nil {
		return prepared, nil
	}
	prepared.CoreVersion = env.CoreVersion()
	if env.Host != nil {
		prepared.Variables = Merge(env.Host.Variables, prepared.Variables)
	}
	return prepared, nil
}

// exportsIn returns the helpers' exports. Before anything runs, they are there only so as not to count as unset.
func (p *Profile) exportsIn(env *runner.Env) map[string]string {
	if env == nil {
		return p.Exports()
	}
	return env.Exports()
}

func (p *Profile) limitedInventory(ctx context.Context) ([]chaos.Resource, error) {
	resources, err := p.Inventory(ctx)
	if len(resources) > maxResources {
		const format = "%w: its %d resources are over the limit of %d"
		return nil, fmt.Errorf(format, command.ErrTooLarge, len(resources), maxResources)
	}
	return resources, err
}

// knownIssuesFile is the format of config/known-issues.yaml.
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
	file, document, err := yamlfile.Load[knownIssuesFile](name, data, "KnownIssues")
	if err != nil {
		return nil, err
	}
	all := policy.Policy{KnownIssues: file.KnownIssues}
	if err := all.Validate(); err != nil {
		return nil, document.Locate(err)
	}

	var issues []policy.KnownIssue
	for _, issue := range all.KnownIssues {
		// Another infrastructure provider may be installed beside this one. Its bugs excuse nothing here.
		if strings.HasPrefix(issue.Component, "infrastructure-") && issue.Component != component {
			continue
		}
		issues = append(issues, issue)
	}
	return issues, nil
}
