package framework

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/builtin"
	"github.com/capsize-e2e/capsize/internal/providers/cleanup"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/runner/bystander"
	"github.com/capsize-e2e/capsize/internal/runner/listing"
	"github.com/capsize-e2e/capsize/internal/runner/lock"
	"github.com/capsize-e2e/capsize/internal/runner/suitecheck"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// An Environment is a management cluster with a bystander cluster for each provider.
// It is safe for concurrent use.
type Environment struct {
	options    Options
	handle     handle
	runner     *runner.Env
	management journal.ManagementCluster
	// alive ends, with the cause, when the management cluster dies.
	alive  context.Context
	detach context.CancelCauseFunc
	// extras take the scenarios that must run alone. Each has a number, from 1.
	extras []*Environment
	number int

	// The rest is set only in the process that called Start.
	host       *hostapi.Child
	logsLock   *flock.Flock
	bystanders []bystander.Cluster
	baseline   *suitecheck.Baseline
}

// A handle is what the processes of one run share.
type handle struct {
	RunID      string
	Kubeconfig string
	Extras     []handle `json:",omitempty"`
}

// newEnvironment begins a new run, which has yet to connect.
func newEnvironment(options Options) *Environment {
	return &Environment{options: options, handle: handle{RunID: uniqueID(), Kubeconfig: options.Kubeconfig}}
}

// Attach joins an environment that another process started with the same options.
func Attach(ctx context.Context, data []byte, options Options) (*Environment, error) {
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	var h handle
	if err := json.Unmarshal(data, &h); err != nil {
		return nil, fmt.Errorf("reading the environment's handle: %w", err)
	}
	return attach(ctx, h, options)
}

func attach(ctx context.Context, h handle, options Options) (*Environment, error) {
	e := &Environment{options: options, handle: h}
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	objects, _, err := e.runner.Scan(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	e.runner.SetBaseline(objects)
	if err := e.attachExtras(ctx); err != nil {
		return nil, errors.Join(err, e.Close(ctx))
	}
	return e, nil
}

// Handle returns what Attach needs. It holds no credentials.
func (e *Environment) Handle() []byte {
	data, _ := json.Marshal(e.handle) //nolint:errchkjson // It holds only strings.
	return data
}

// Kubeconfig returns the path of the first management cluster's kubeconfig.
func (e *Environment) Kubeconfig() string { return e.handle.Kubeconfig }

// Wait blocks until ctx ends, or until the management cluster dies, and then says why it did.
func (e *Environment) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-e.alive.Done():
		return context.Cause(e.alive)
	}
}

// Close removes what Start made. After Attach it only disconnects.
func (e *Environment) Close(ctx context.Context) error {
	var errs []error
	for _, each := range e.all() {
		errs = append(errs, each.removeBystanders(ctx))
	}
	// These come last, since the end of one management cluster counts as the death of all.
	for _, each := range e.all() {
		errs = append(errs, each.stop())
	}
	return errors.Join(errs...)
}

func (e *Environment) removeBystanders(ctx context.Context) error {
	var errs []error
	for _, cluster := range e.bystanders {
		if e.died() {
			errs = append(errs, cluster.Abandon())
		} else {
			errs = append(errs, cluster.CleanUp(ctx, e.options.ForceCleanup))
		}
	}
	e.bystanders = nil
	return errors.Join(errs...)
}

func (e *Environment) stop() error {
	var errs []error
	if e.baseline != nil {
		errs = append(errs, e.artifacts().MarkFinished(e.handle.RunID))
		for _, p := range e.options.activeProfiles() {
			errs = append(errs, listing.Remove(e.listingFile(p)))
		}
	}
	if e.detach != nil {
		e.detach(errors.New("the environment is closed"))
	}
	if e.host != nil {
		if e.options.keepsManagementCluster() {
			const format = "kept the kind cluster; its kubeconfig is %s, and `capsize clean` removes it"
			e.options.Progress(fmt.Sprintf(format, e.Kubeconfig()))
		}
		errs = append(errs, e.host.Stop())
		e.host = nil
	}
	if e.logsLock != nil {
		errs = append(errs, e.logsLock.Close())
	}
	return errors.Join(errs...)
}

func (e *Environment) connect(ctx context.Context) error {
	isExisting := e.options.Backend == Existing
	announce := discard
	if isExisting {
		announce = e.options.Progress
	}
	env, management, err := runner.Open(ctx, e.handle.Kubeconfig, "", announce)
	if err != nil {
		return err
	}
	e.runner = env
	e.management = management
	if isExisting {
		env.Kubectl = append(env.Kubectl, "--kubeconfig="+management.Kubeconfig)
		for _, p := range e.options.Providers {
			if err := builtin.CheckExisting(ctx, p.settings.Base, env.Client, management.Server); err != nil {
				return err
			}
		}
	}
	e.alive, e.detach = context.WithCancelCause(context.WithoutCancel(ctx))
	if env.Host != nil {
		go func() { e.detach(env.Host.Wait(e.alive)) }()
	}
	return nil
}

// died reports whether the management cluster has died, or the environment has been closed.
func (e *Environment) died() bool { return e.alive.Err() != nil }

func (e *Environment) artifacts() artifacts.Dir { return artifacts.Dir(e.options.Artifacts) }

func (e *Environment) prepare(p *profile.Profile) (*runner.Provider, error) {
	prepared, err := p.Prepare(e.options.overrides(), e.runner)
	if err != nil {
		return nil, err
	}
	prepared.ListingFile = e.listingFile(p)
	return prepared, nil
}

// listingFile is the run's own, since another run may give a provider of the same name another inventory.
func (e *Environment) listingFile(p *profile.Profile) string {
	return e.locks().Path("inventory-" + e.handle.RunID + "-" + p.Name + ".json")
}

func (e *Environment) locks() lock.Set {
	if e.options.Backend == Existing {
		return lock.OfExisting(e.management.ID)
	}
	return lock.InDir(filepath.Dir(e.handle.Kubeconfig))
}

// prepareActive prepares the providers that work on the backend.
func (e *Environment) prepareActive() ([]*runner.Provider, error) {
	var providers []*runner.Provider
	for _, p := range e.options.activeProfiles() {
		prepared, err := e.prepare(p)
		if err != nil {
			return nil, err
		}
		providers = append(providers, prepared)
	}
	return providers, nil
}

// openJournal writes a job down for `capsize clean`. It returns nil if all of it goes with the management cluster.
func (e *Environment) openJournal(p *profile.Profile, job runner.Job) (*journal.Workload, error) {
	if p.IsDisposable(e.options.backend()) && !p.HasClaim() {
		return nil, nil
	}
	return cleanup.OpenJournal(e.management, p, job)
}

// uniqueID makes names that no other run has. Nothing else depends on it, so it has no seed.
func uniqueID() string { return strings.ToLower(rand.Text()[:8]) }

func discard(string) {}
