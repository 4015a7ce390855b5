package profile

import (
	"context"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/builtin"
	"github.com/capsize-e2e/capsize/internal/runner"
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
	cloudIntervals, err := p.cloudIntervals(env)
	if err != nil {
		return nil, err
	}
	issues, err := builtinKnownIssues(p.Component)
	if err != nil {
		return nil, err
	}
	coreVersion := overrides.CoreVersion
	if env != nil {
		coreVersion = env.CoreVersion()
	}
	code := builtin.CodeOf(p.Base, env)
	prepared := &runner.Provider{
		Name:              p.Name,
		Note:              p.Note,
		Component:         p.Component,
		Managers:          p.knownManagers(),
		Builtin:           p.IsBuiltin(),
		CoreVersion:       coreVersion,
		Templates:         p.templatesFor(coreVersion),
		AbsentAddOns:      p.AbsentAddOns,
		Absent:            p.Absent,
		Variables:         Merge(defaults.Variables, p.Variables, overrides.Variables, p.templateExports(env)),
		Intervals:         Merge(defaults.Intervals, cloudIntervals, p.Intervals, overrides.Intervals),
		Catalog:           faults.NewCatalog(slices.Concat(code.Faults, p.Faults)),
		Policy:            p.Policy,
		Inventory:         code.Inventory,
		Calls:             code.Calls,
		Purge:             code.Purge,
		KubeletLog:        code.KubeletLog,
		SetupFailures:     p.SetupFailures,
		Claim:             p.Claim,
		WorkloadManifests: p.WorkloadManifests,
	}
	p.Hooks.addTo(prepared, env)
	prepared.Policy.KnownIssues = slices.Concat(p.Policy.KnownIssues, issues)
	if p.Inventory != nil {
		var exports map[string]string
		if env != nil {
			exports = env.Exports()
		}
		prepared.Inventory = func(ctx context.Context) ([]chaos.Resource, error) {
			return p.limitedInventory(command.WithExports(ctx, exports))
		}
	}
	if env == nil {
		return prepared, nil
	}
	if env.Host != nil {
		p.connectToHost(prepared, env.Host)
	} else if setting := p.NeedsHost(); setting != "" {
		return nil, fmt.Errorf("%s has %s, which needs the local backend or a cluster from capsize up", p.Name, setting)
	}
	return prepared, nil
}

// cloudIntervals returns those that suit a real cloud, unless the provider's is known to be simulated.
func (p *Profile) cloudIntervals(env *runner.Env) (e2econfig.Intervals, error) {
	if env == nil || !env.ReachesClouds() || p.hasSimulatedCloud(env) {
		return e2econfig.Intervals{}, nil
	}
	realCloud, err := e2econfig.RealCloud()
	if err != nil {
		return nil, err
	}
	return realCloud.Intervals, nil
}

func (p *Profile) hasSimulatedCloud(env *runner.Env) bool {
	if p.SimulatedCloud || p.SimulatedMachines != nil || p.IsBuiltin() {
		return true
	}
	// A manager beside a built-in one, such as an IPAM's, may be what the user opened the route for.
	if env.Host != nil && env.Host.RealCloud {
		return false
	}
	return p.Base != "" || p.Component == "infrastructure-docker"
}

// connectToHost adds what the host does for a profile.
func (p *Profile) connectToHost(prepared *runner.Provider, host *hostapi.Host) {
	prepared.Variables = Merge(host.Variables, prepared.Variables)
	if p.CloudProxy != nil {
		prepared.Calls = host.Calls
	}
	if p.SimulatedMachines != nil {
		prepared.MachineTroubles = host.MachineTroubles
	}
}

// templateExports returns those of the helpers and the cloud proxy. Before anything runs, they are there only so
// as not to count as unset.
func (p *Profile) templateExports(env *runner.Env) map[string]string {
	if env == nil {
		return p.Exports()
	}
	if env.Host == nil {
		return nil
	}
	return Merge(env.Host.Exports, env.Host.ProxyExports)
}

func (p *Profile) limitedInventory(ctx context.Context) ([]chaos.Resource, error) {
	resources, err := p.Inventory(ctx)
	if len(resources) > maxResources {
		const format = "%w: its %d resources are over the limit of %d"
		return nil, fmt.Errorf(format, command.ErrTooLarge, len(resources), maxResources)
	}
	return resources, err
}
