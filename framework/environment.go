package framework

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/command"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// An Environment is a management cluster with a bystander cluster for each provider.
// It is safe for concurrent use.
type Environment struct {
	options Options
	handle  handle
	engine  *runner.Env
	site    journal.ManagementCluster
	// alive ends, with the cause, when the management cluster dies.
	alive  context.Context
	detach context.CancelCauseFunc

	// The rest is set only in the process that called Start.
	host       *hostapi.Child
	logsLock   *flock.Flock
	bystanders []bystander
	baseline   *baseline
}

// A handle is what the processes of one run share.
type handle struct {
	RunID      string
	Kubeconfig string
}

// Start brings up an environment. The caller must Close it. If the caller dies
// first, a management cluster that Start made still goes.
func Start(ctx context.Context, options Options) (_ *Environment, err error) {
	if options, err = options.complete(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Artifacts, 0o755); err != nil {
		return nil, fmt.Errorf("making the artifacts folder: %w", err)
	}
	e := &Environment{options: options, handle: handle{RunID: uniqueID(), Kubeconfig: options.Kubeconfig}}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Close(context.WithoutCancel(ctx)))
		}
	}()
	if options.Backend != Existing {
		if err := e.lockLogs(); err != nil {
			return nil, err
		}
		if err := e.launch(ctx); err != nil {
			return nil, err
		}
	}
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	if e.baseline, err = e.takeBaseline(ctx); err != nil {
		return nil, err
	}
	// Other failures of an inventory may pass. This one would only make every scenario inconclusive.
	if errors.Is(e.baseline.Blind, command.ErrTooLarge) {
		return nil, fmt.Errorf("%w; have it list only the project or folder that the tests use", e.baseline.Blind)
	}
	for _, provider := range options.active() {
		if err := e.createBystander(ctx, provider); err != nil {
			return nil, fmt.Errorf("creating the bystander cluster: %w", err)
		}
	}
	return e, nil
}

// Attach joins an environment that another process started with the same options.
func Attach(ctx context.Context, handle []byte, options Options) (*Environment, error) {
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	e := &Environment{options: options}
	if err := json.Unmarshal(handle, &e.handle); err != nil {
		return nil, fmt.Errorf("reading the environment's handle: %w", err)
	}
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	objects, err := e.engine.Scan(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	e.engine.Baseline = objects.Words()
	return e, nil
}

// Handle returns what Attach needs. It holds no credentials.
func (e *Environment) Handle() []byte {
	data, _ := json.Marshal(e.handle) //nolint:errchkjson // It holds only strings.
	return data
}

// Kubeconfig returns the path of the management cluster's kubeconfig.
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
	for _, b := range e.bystanders {
		errs = append(errs, e.removeBystander(ctx, b))
	}
	if e.baseline != nil {
		errs = append(errs, os.RemoveAll(e.unfinishedMark()))
	}
	if e.detach != nil {
		e.detach(errors.New("the environment is closed"))
	}
	if e.host != nil {
		if e.options.SkipCleanup && e.options.Backend == Kind {
			e.options.Progress("kept the kind cluster; its kubeconfig is " + e.Kubeconfig() + ", and `capsize clean` removes it")
		}
		errs = append(errs, e.host.Stop())
	}
	if e.logsLock != nil {
		errs = append(errs, e.logsLock.Close())
	}
	e.host, e.bystanders = nil, nil
	return errors.Join(errs...)
}

// lockLogs keeps two management clusters from writing the same logs. Runs on an existing
// cluster write none, so that a suite's specs can each start one on the same folder.
func (e *Environment) lockLogs() error {
	e.logsLock = flock.New(filepath.Join(e.options.Artifacts, ".logs.lock"))
	locked, err := e.logsLock.TryLock()
	if err != nil {
		return fmt.Errorf("locking the artifacts folder: %w", err)
	}
	if !locked {
		return fmt.Errorf("another run is using the artifacts folder %s; name another", e.options.Artifacts)
	}
	return nil
}

func (e *Environment) launch(ctx context.Context) (err error) {
	defaults, err := defaultConfig()
	if err != nil {
		return err
	}
	spec := hostapi.Spec{Protocol: hostapi.Protocol, Backend: string(e.options.Backend), RunID: e.handle.RunID, Artifacts: e.options.Artifacts,
		Binaries: e.options.Binaries, Defect: e.options.Defect, ConfigPath: e.options.Config.path, Keep: e.options.SkipCleanup && e.options.Backend == Kind,
		Variables: defaults.Variables}
	for _, p := range e.options.active() {
		spec.Providers, spec.Variables = append(spec.Providers, p.base), layered(spec.Variables, p.config.Variables, e.options.Config.Variables)
		prepared, err := e.prepare(p)
		if err != nil {
			return err
		}
		spec.Credentials = append(spec.Credentials, prepared.Credentials()...)
		for _, m := range p.managers {
			if !slices.ContainsFunc(spec.Managers, func(other hostapi.Manager) bool { return other.Name == m.Name && other.Type == m.Type }) {
				spec.Managers = append(spec.Managers, m)
			}
		}
	}
	cmd := exec.Command(e.options.Executable, hostapi.HostCommand) //nolint:noctx // It stops when its input closes.
	if e.host, e.handle.Kubeconfig, err = hostapi.Launch(ctx, cmd, spec, e.options.Progress); err != nil {
		return fmt.Errorf("starting the management cluster: %w", redact.New(spec.Credentials...).Error(err))
	}
	return nil
}

func (e *Environment) connect(ctx context.Context) error {
	announce := func(string) {}
	if e.options.Backend == Existing {
		announce = e.options.Progress
	}
	env, site, err := runner.Open(ctx, e.handle.Kubeconfig, "", announce)
	if err != nil {
		return err
	}
	if e.engine, e.site = env, site; e.options.Backend == Existing {
		env.Kubectl = append(env.Kubectl, "--kubeconfig="+site.Kubeconfig)
		if err := e.refuseRealVSphere(ctx); err != nil {
			return err
		}
	}
	e.alive, e.detach = context.WithCancelCause(context.WithoutCancel(ctx))
	if env.Host != nil {
		go func() { e.detach(env.Host.Wait(e.alive)) }()
	}
	return nil
}

func (e *Environment) prepare(p *Provider) (*runner.Provider, error) {
	return p.prepare(e.options.Config, e.engine)
}

// uniqueID makes names that no other run has. Nothing else depends on it, so it has no seed.
func uniqueID() string { return strings.ToLower(rand.Text()[:8]) }
