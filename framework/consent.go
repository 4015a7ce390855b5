package framework

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/runner"
)

// builtin holds for a provider whose machines are simulated or on this host. Any other's may cost money.
// A base counts only while nothing of it is replaced, whether by a profile or through the exported fields.
func (p *Provider) builtin() bool {
	shipped := p.equip(&runner.Provider{}, nil)
	catalog := faults.NewCatalog(shipped)
	replacesFault := slices.ContainsFunc(p.Faults, func(d chaos.Definition) bool { return catalog.Definitions[d.Name].Name != "" })
	ownCode := len(p.managers) > 0 || p.Inventory != nil || replacesFault
	if p.base == "" || ownCode || p.ownTemplates {
		return false
	}
	base, err := LoadProvider(p.base)
	return err == nil && maps.EqualFunc(p.Templates, base.Templates, bytes.Equal)
}

// disposable holds if all that a provider makes goes with the management cluster.
func (o Options) disposable(p *Provider) bool { return p.builtin() && o.Backend != Existing }

// withheld says which consent a scenario needs and lacks, if any.
func (o Options) withheld(p *Provider, prepared *runner.Provider, s chaos.Scenario) string {
	switch {
	case p.builtin():
		return ""
	case !o.AllowSharedFaults && (prepared.Serial(s) || injects(s, faults.DenyDelete)):
		return "its fault reaches beyond its namespace; opt in with --allow-shared-faults"
	case !o.AllowStranding && mayStrand(s):
		return "it may strand real machines; opt in with --allow-stranding"
	}
	return ""
}

func injects(s chaos.Scenario, fault string) bool {
	return slices.ContainsFunc(s.Steps, func(step chaos.Step) bool { return step.Inject == fault })
}

// mayStrand holds if a scenario takes a cluster down in any but the orderly way. It goes by
// the steps, so that users' own scenarios are covered too.
func mayStrand(s chaos.Scenario) bool {
	orderly := []chaos.Role{"", chaos.Cluster, chaos.MachineDeployment, chaos.Machine, chaos.WorkerMachine}
	disorderly := slices.ContainsFunc(s.Steps, func(step chaos.Step) bool { return step.Foreground || !slices.Contains(orderly, step.Delete) })
	// With no infrastructure there are no machines.
	return (disorderly || injects(s, faults.ForceDelete) || injects(s, faults.DestroyEndpoint)) && !injects(s, faults.UnknownInfraKind)
}

// refuseRealVSphere keeps the stand-in's template, which runs with no opt-in, from real CAPV, whose kinds it shares.
func (e *Environment) refuseRealVSphere(ctx context.Context) error {
	if !slices.ContainsFunc(e.options.Providers, func(p *Provider) bool { return p.base == vspheresim.Provider }) {
		return nil
	}
	if err := e.engine.Client.Get(ctx, client.ObjectKey{Namespace: vspheresim.Namespace, Name: vspheresim.AccessSecret}, &corev1.Secret{}); err != nil {
		return fmt.Errorf("%s does not run %s, and nothing is ever installed on an existing cluster: %w", e.site.Server, vspheresim.Provider, err)
	}
	return nil
}
