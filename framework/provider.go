package framework

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/providers/command"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Provider holds what the contract cannot tell about the provider under test.
// Only Name and a default template are required.
type Provider struct {
	Name string
	// Templates maps flavors to cluster templates in clusterctl's format. Scenarios
	// ask for "default" and, for a ClusterClass, "topology". A ClusterClass that a
	// template names and lacks comes from the entry "clusterclass-NAME".
	Templates map[string][]byte
	// Inventory lists the provider's real resources. It must ask the infrastructure
	// itself, never the provider's Kubernetes objects. Without it the cloud is not checked.
	// It may list up to 100,000.
	Inventory func(context.Context) ([]chaos.Resource, error)
	// Faults adds faults, or supplies built-in ones that need a provider, such as "destroy-endpoint".
	Faults []chaos.Definition

	// source is what LoadProvider was given, as an absolute path if it is one.
	source string
	// absent maps flavors to files that are not there, and may have yet to be generated.
	absent   map[string]string
	managers []hostapi.Manager
	// base names the built-in provider that a backend installs for this one.
	base string
	// ownTemplates means that its profile names templates beside those of its base.
	ownTemplates bool
	// component is clusterctl's name for it, such as infrastructure-docker.
	component string
	// backends lists those that it works on. None means all.
	backends         []Backend
	coresPerScenario int
	setupFailures    []runner.SetupFailure
	// note goes in every result.
	note   string
	config Config
	policy policy.Policy
}

// prepare lays a provider between the defaults and the user's config. env is nil when nothing is to run.
func (p *Provider) prepare(c Config, env *runner.Env) (*runner.Provider, error) {
	if !providerName.MatchString(p.Name) {
		return nil, fmt.Errorf("the provider's name %q must be lower-case words joined by -", p.Name)
	}
	defaults, err := defaultConfig()
	if err != nil {
		return nil, err
	}
	issues, err := builtinKnownIssues()
	if err != nil {
		return nil, err
	}
	prepared := &runner.Provider{
		Name:          p.Name,
		Note:          p.note,
		Component:     p.component,
		Builtin:       p.builtin(),
		Templates:     p.Templates,
		Absent:        p.absent,
		Variables:     layered(defaults.Variables, p.config.Variables, c.Variables),
		Intervals:     layered(defaults.Intervals, p.config.Intervals, c.Intervals),
		SetupFailures: p.setupFailures,
		Policy:        p.policy,
	}
	if p.Inventory != nil {
		prepared.Inventory = p.listResources
	}
	prepared.Catalog = faults.NewCatalog(slices.Concat(p.equip(prepared, env), p.Faults))
	if env != nil {
		prepared.CoreVersion = env.CoreVersion()
	}
	if env != nil && env.Host != nil {
		prepared.Variables = layered(env.Host.Variables, prepared.Variables)
	}
	// Another infrastructure provider may be installed beside this one. Its bugs excuse nothing here.
	issues = slices.DeleteFunc(issues, func(k policy.KnownIssue) bool {
		return strings.HasPrefix(k.Component, "infrastructure-") && k.Component != p.component
	})
	prepared.Policy.KnownIssues = slices.Concat(p.policy.KnownIssues, issues)
	return prepared, nil
}

// listResources calls the inventory. Every scenario does so every few seconds, which is why there is a limit.
func (p *Provider) listResources(ctx context.Context) ([]chaos.Resource, error) {
	const maxResources = 100_000
	resources, err := p.Inventory(ctx)
	if len(resources) > maxResources {
		return nil, fmt.Errorf("%w: its %d resources are over the limit of %d", command.ErrTooLarge, len(resources), maxResources)
	}
	return resources, err
}

func builtinKnownIssues() ([]policy.KnownIssue, error) {
	const name = "known-issues.yaml"
	data, err := fs.ReadFile(config.Files(), name)
	if err != nil {
		return nil, fmt.Errorf("reading the known issues: %w", err)
	}
	file, document, err := yamlfile.Load[struct {
		yamlfile.Header `yaml:",inline"`
		KnownIssues     []policy.KnownIssue `yaml:"knownIssues"`
	}](name, data, "KnownIssues")
	if err != nil {
		return nil, err
	}
	return file.KnownIssues, document.Locate(policy.Policy{KnownIssues: file.KnownIssues}.Validate())
}

func (p *Provider) has(flavor string) bool {
	return len(p.Templates[flavor]) > 0 || p.absent[flavor] != ""
}

// needs lists what the provider's managers lack. The variables of a kustomization show only when the host builds it.
func (p *Provider) needs(variables template.Variables) error {
	var missing yamlfile.Missing
	for _, m := range p.managers {
		for _, path := range []string{m.Binary, m.Manifests} {
			if _, err := os.Stat(path); err != nil {
				missing.Files = append(missing.Files, path)
			}
		}
		manifests, _ := yamlfile.ReadFile(m.Manifests)
		unset, err := template.Unset(manifests, variables.Lookup)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Manifests, err)
		}
		missing.Variables = slices.Concat(missing.Variables, unset, slices.DeleteFunc(slices.Clone(m.Env), func(name string) bool { _, set := variables.Lookup(name); return set }))
	}
	return missing.Err()
}

func (p *Provider) runsOn(backend Backend) bool {
	return len(p.backends) == 0 || slices.Contains(p.backends, backend)
}
