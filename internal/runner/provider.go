package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// A Provider is a profile, made ready to run.
type Provider struct {
	Name string
	Note string
	// Component is clusterctl's name for it, if that is known.
	Component string
	// Managers are those that the profile tells of.
	Managers []Manager
	// Builtin means that its controllers are known to read Clusters only in the preferred API version.
	Builtin bool
	// Templates maps flavors to templates.
	Templates map[string][]byte
	// Absent maps flavors to the files that should have held them.
	Absent map[string]string
	// AbsentAddOns are files that every flavor needs.
	AbsentAddOns []string
	Variables    template.Variables
	Intervals    e2econfig.Intervals
	Catalog      faults.Catalog
	Policy       policy.Policy
	// Inventory is nil if the profile has none.
	Inventory func(context.Context) ([]chaos.Resource, error)
	// Calls, if set, names a cluster's calls to the cloud, in order.
	Calls func(ctx context.Context, cluster string) ([]string, error)
	// MachineTroubles, if set, says what keeps a cluster's simulated machines from working.
	MachineTroubles func(ctx context.Context, cluster string) ([]string, error)
	// Purge, if set, removes the resources that a forced clean-up strands, and returns their names.
	Purge         func(ctx context.Context, clusters ...string) ([]string, error)
	SetupFailures []SetupFailure
	// PrepareNamespace and Claim, if set, come before the template is rendered.
	PrepareNamespace func(ctx context.Context, namespace string) error
	Claim            *Claim
	// WorkloadManifests are created in each cluster once its endpoint answers.
	WorkloadManifests [][]byte
	// KubeletLog, if set, reads that of a Machine.
	KubeletLog func(ctx context.Context, cluster types.NamespacedName, machine, node string) ([]byte, error)
	// ListingFile, if set, is where the processes of a run share their listings of the inventory.
	ListingFile string
	// CoreVersion is the version in which the management cluster prefers a Cluster, once that is known.
	CoreVersion string

	claimed ClaimedValues
}

// A Manager is what is known of one before anything runs.
type Manager struct {
	// Names are what a step may call it.
	Names     []string
	Component string
	// HoldsState means that its clusters live in its memory. HasNext means that there is a newer build.
	HoldsState, HasNext bool
}

// ManagerNamed returns a zero Manager for one that the profile does not tell of.
func (p *Provider) ManagerNamed(name string) Manager {
	for _, m := range p.Managers {
		if name == m.Component || slices.Contains(m.Names, name) {
			return m
		}
	}
	return Manager{}
}

// A SetupFailure is a condition that a cluster never recovers from, so that waiting is pointless.
type SetupFailure struct {
	Type   string `yaml:"type"`
	Reason string `yaml:"reason"`
}

// Uses holds for every component but another infrastructure provider, which may be installed beside this one.
func (p *Provider) Uses(component string) bool {
	if !strings.HasPrefix(component, "infrastructure-") {
		return true
	}
	return p.Component == "" || p.Component == component
}

// HasHooks reports whether it prepares each namespace, or makes a claim.
func (p *Provider) HasHooks() bool { return p.PrepareNamespace != nil || p.Claim != nil }

// Credentials returns the values that must reach no artifact.
func (p *Provider) Credentials() []string {
	values := redact.Credentials(p.Variables)
	for flavor := range p.Templates {
		// What cannot be rendered is never applied.
		objects, _ := p.renderSample(chaos.Shape{Flavor: flavor})
		values = append(values, redact.SecretData(objects...)...)
	}
	return values
}

// Serial reports whether a scenario has a fault that disturbs other clusters.
func (p *Provider) Serial(s chaos.Scenario) bool {
	traits := steps.Summary(p.Catalog, s)
	mayBlindControllers := traits.BreaksConversion && !p.Builtin
	return traits.RunsAlone || mayBlindControllers
}

// catchPanic turns a panic in a provider's fault or inventory into an error, so that one
// scenario's bug does not cost the others their verdicts or their clean-up.
func catchPanic(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return call()
}
