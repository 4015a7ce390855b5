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
	"github.com/capsize-e2e/capsize/internal/steps"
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
	if p.builtin() {
		return ""
	}
	traits := steps.Summary(prepared.Catalog, s)
	reachesBeyond := prepared.Serial(s) || traits.ClusterScoped
	mayStrand := traits.MayStrand && !traits.PreventsMachines
	switch {
	case reachesBeyond && !o.AllowSharedFaults:
		return "its fault reaches beyond its namespace; opt in with --allow-shared-faults"
	case mayStrand && !o.AllowStranding:
		return "it may strand real machines; opt in with --allow-stranding"
	}
	return ""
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
