// Package profile reads and validates providers' profiles, and prepares them for the runner.
package profile

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/providers/builtin"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Profile holds what the contract cannot tell about a provider. Its first fields are those of framework.Provider.
type Profile struct {
	Name              string
	Templates         map[string][]byte
	Inventory         func(context.Context) ([]chaos.Resource, error)
	Faults            []chaos.Definition
	Claim             *runner.Claim
	WorkloadManifests [][]byte
	Settings

	// Written is set only for a profile that was read from a user's file.
	Written Written
}

// Settings are the parts of a profile that only a file can give.
type Settings struct {
	// Source is what Load was given, as an absolute path if it is one.
	Source string
	// Base names the built-in provider that a backend installs for this one.
	Base string
	// OwnTemplates means that the file names templates beside those of its base.
	OwnTemplates bool
	// V1Beta1Templates maps a template's text to the one that stands in for it where Cluster API has no v1beta2.
	// It goes by the text so that a template which replaces the first is not itself replaced.
	V1Beta1Templates map[string][]byte
	// Absent maps flavors to files that are not there, and may have yet to be generated.
	Absent map[string]string
	// AbsentAddOns lists the resource files and workload manifests that are not there.
	AbsentAddOns []string
	Managers     []hostapi.Manager
	Helpers      []hostapi.Helper
	// SimulatedMachines is the inventory that they follow. It and CloudProxy are nil unless the file asks for them.
	SimulatedMachines *hostapi.Inventory
	CloudProxy        *hostapi.CloudProxy
	Hooks             Hooks
	// SimulatedCloud keeps the short default intervals on any backend.
	SimulatedCloud bool
	// Component is clusterctl's name for it, such as infrastructure-docker.
	Component string
	// Backends lists those that it works on. None means all.
	Backends         []Backend
	CoresPerScenario int
	SetupFailures    []runner.SetupFailure
	// StopsAt is empty if its clusters become ready.
	StopsAt     Stage
	NoBystander bool
	// Note goes in every result.
	Note      string
	Intervals e2econfig.Intervals
	Variables map[string]string
	Policy    policy.Policy
}

// Written holds the parts of a file that name variables and other files, as written and without its base's.
type Written struct {
	Variables map[string]string
	// Templates maps flavors to paths.
	Templates map[string]string
	Managers  []hostapi.Manager
	// Commands are those of the helpers, the inventory, the faults and the hooks.
	Commands [][]string
	// AddOns are the paths of the resource files and the workload manifests.
	AddOns []string
}

// A Backend is where the management cluster comes from, as in framework.Backend.
type Backend string

// The backends.
const (
	Local    Backend = "local"
	Kind     Backend = "kind"
	Existing Backend = "existing"
)

// Validate refuses an unknown backend.
func (b Backend) Validate() error {
	return yamlfile.OneOf("backend", b, Local, Kind, Existing)
}

// RunsOn reports whether the provider works on a backend.
func (s Settings) RunsOn(backend Backend) bool {
	return len(s.Backends) == 0 || slices.Contains(s.Backends, backend)
}

// HasTemplate holds for a flavor whose file has yet to be generated, too.
func (p *Profile) HasTemplate(flavor string) bool {
	return len(p.Templates[flavor]) > 0 || p.Absent[flavor] != ""
}

// HasInventory reports whether the provider's real resources can be listed.
func (p *Profile) HasInventory() bool {
	return p.Inventory != nil || builtin.HasInventory(p.Base)
}

// IsBuiltin holds for a provider whose machines are simulated or on this host. Any other's may cost money.
// A base counts only while nothing of it is replaced, whether by a file or in Go.
func (p *Profile) IsBuiltin() bool {
	if p.Base == "" || p.OwnTemplates {
		return false
	}
	if len(p.Managers) > 0 || p.Inventory != nil || p.replacesFault() {
		return false
	}
	base, err := Load(p.Base)
	if err != nil {
		return false
	}
	return maps.EqualFunc(p.Templates, base.Templates, bytes.Equal)
}

func (p *Profile) replacesFault() bool {
	shipped := faults.NewCatalog(builtin.CodeOf(p.Base, nil).Faults)
	for _, fault := range p.Faults {
		if _, found := shipped.Definitions[fault.Name]; found {
			return true
		}
	}
	return false
}

// IsDisposable holds if all that the provider makes goes with the management cluster.
func (p *Profile) IsDisposable(backend Backend) bool {
	if backend == Local && p.isAllSimulated() {
		return true
	}
	return backend != Existing && p.IsBuiltin()
}
