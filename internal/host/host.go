// Package host is the process that holds a management cluster for a runner.
package host

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/capsize-e2e/capsize/internal/assets"
	"github.com/capsize-e2e/capsize/internal/backend"
	"github.com/capsize-e2e/capsize/internal/backend/local"
	"github.com/capsize-e2e/capsize/internal/control"
	"github.com/capsize-e2e/capsize/internal/sim"
)

// SuperviseCommand is the subcommand of this executable that runs local.Supervise.
const SuperviseCommand = "internal-supervise"

// A Host holds management clusters.
type Host struct {
	// VSphere holds the manifests of the simulated vSphere, whose programs are subcommands of this executable.
	VSphere []byte
}

// Run holds a management cluster until ctx ends.
func (h Host) Run(ctx context.Context, spec control.Spec, send func(control.Message)) error {
	if spec.Protocol != control.Protocol {
		return fmt.Errorf("the capsize binary speaks protocol %d and its caller %d: install the release that the caller imports", control.Protocol, spec.Protocol)
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding the capsize binary: %w", err)
	}
	store, err := assets.NewStore(spec.Binaries, func(text string) { send(control.Message{Progress: text}) })
	if err != nil {
		return err
	}
	managers := assets.CoreManagers()
	if slices.Contains(spec.Providers, "capd-inmemory") {
		managers = append(managers, assets.CAPD())
	}
	providers, err := backend.Pinned(ctx, store, managers...)
	if err != nil {
		return err
	}
	if slices.Contains(spec.Providers, sim.Provider) {
		spec.Variables["VSPHERE_SIM_DEFECT"] = spec.Defect
		providers = append(providers, backend.Provider{Role: sim.Provider, Component: "infrastructure-" + sim.Provider, Binary: self, Components: h.VSphere})
	}
	return local.Host(ctx, spec, store, providers, []string{self, SuperviseCommand}, send)
}
