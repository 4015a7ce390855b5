// Package survey reads a provider's repository, and finds what a profile needs by the content of its files.
// It runs nothing, fetches nothing and reads nothing outside the repository.
package survey

import (
	"context"
	"fmt"
	"os"
	"slices"

	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
)

// A Provider is what a repository says about itself. Its paths are relative to the repository.
type Provider struct {
	Name string
	// Managers has at most one of each type. An infrastructure provider comes first.
	Managers []Manager
	// Base is set if the provider has no infrastructure of its own, and names the built-in provider that lends it one.
	Base string
	// Templates starts with the default one. It is empty if those of the base are to be used.
	Templates []Template
	Variables Variables
	// CloudURLs are environment variables that may tell the manager where its cloud is.
	CloudURLs []string
	// Problems are sentences about what the user must look into before a run.
	Problems []string
}

// Read surveys a repository. It returns an error if that holds no provider.
func Read(ctx context.Context, root *os.Root) (*Provider, error) {
	repo, err := scan(ctx, root)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", root.Name(), err)
	}
	p := &Provider{Variables: Variables{Values: map[string]string{}}}
	if err := p.findManagers(repo); err != nil {
		return nil, err
	}
	p.Name = p.Managers[0].Name
	if !p.Has(clusterctlv1.InfrastructureProviderType) {
		p.Base = "capd-inmemory"
	}
	p.findTemplates(repo)
	p.findVariables(repo)
	p.CloudURLs = repo.code.cloudURLs()
	return p, ctx.Err()
}

// Has reports whether the provider has a manager of one of some types.
func (p *Provider) Has(types ...clusterctlv1.ProviderType) bool {
	return slices.ContainsFunc(p.Managers, func(m Manager) bool { return slices.Contains(types, m.Type) })
}

// IsEssential holds if no cluster becomes ready without the provider's work, as one can without IPAM or an add-on.
func (p *Provider) IsEssential() bool {
	return p.Has(
		clusterctlv1.InfrastructureProviderType,
		clusterctlv1.ControlPlaneProviderType,
		clusterctlv1.BootstrapProviderType,
	)
}

func (p *Provider) addProblem(format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if !slices.Contains(p.Problems, problem) {
		p.Problems = append(p.Problems, problem)
	}
}

// only returns the items that pass a test.
func only[T any](items []T, test func(T) bool) []T {
	var passed []T
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

// prefer narrows some items by each test in turn, and passes over a test that would leave none.
func prefer[T any](items []T, tests ...func(T) bool) []T {
	for _, test := range tests {
		if passed := only(items, test); len(passed) > 0 {
			items = passed
		}
	}
	return items
}
