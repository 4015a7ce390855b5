package framework

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/control"
	"github.com/capsize-e2e/capsize/internal/engine"
	"github.com/capsize-e2e/capsize/internal/plan"
)

// An Environment is a management cluster with a bystander cluster for each provider.
// It is safe for concurrent use.
type Environment struct {
	options Options
	handle  handle
	engine  *engine.Env
	// alive ends, with the cause, when the management cluster dies.
	alive  context.Context
	detach context.CancelCauseFunc

	// The rest is set only in the process that called Start.
	host       *control.Child
	bystanders []string
	baseline   *baseline
}

// A handle is what the processes of one run share.
type handle struct {
	RunID      string
	Kubeconfig string
	// Locks is a folder for the files by which scenarios take turns.
	Locks string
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
	e := &Environment{options: options, handle: handle{RunID: uniqueID(), Kubeconfig: options.Kubeconfig, Locks: options.Artifacts}}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Close(context.WithoutCancel(ctx)))
		}
	}()
	if options.Backend != Existing {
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
	for _, provider := range options.active() {
		prepared, err := e.prepare(provider)
		if err != nil {
			return nil, err
		}
		e.bystanders = append(e.bystanders, e.bystander(provider))
		if err := e.engine.CreateBystander(ctx, prepared, e.bystander(provider)); err != nil {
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
	for i, name := range e.bystanders {
		// Real machines would outlive the management cluster.
		if provider := e.options.active()[i]; !e.options.disposable(provider) && e.alive.Err() == nil {
			errs = append(errs, e.removeBystander(ctx, provider, name))
		}
	}
	if e.baseline != nil {
		e.removeLocks()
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
	e.host, e.bystanders = nil, nil
	return errors.Join(errs...)
}

func (e *Environment) removeBystander(ctx context.Context, provider *Provider, name string) error {
	prepared, err := e.prepare(provider)
	if err != nil {
		return err
	}
	bound, _ := prepared.Intervals.Bound("default", plan.WaitCluster)
	ctx, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	return e.engine.RemoveBystander(ctx, name)
}

func (e *Environment) launch(ctx context.Context) (err error) {
	defaults, err := defaultConfig()
	if err != nil {
		return err
	}
	spec := control.Spec{Protocol: control.Protocol, Backend: string(e.options.Backend), RunID: e.handle.RunID, Artifacts: e.options.Artifacts,
		Binaries: e.options.Binaries, Defect: e.options.Defect, ConfigPath: e.options.Config.path, Keep: e.options.SkipCleanup && e.options.Backend == Kind,
		Variables: defaults.Variables}
	for _, p := range e.options.active() {
		spec.Providers, spec.Variables = append(spec.Providers, p.base), layered(spec.Variables, p.config.Variables, e.options.Config.Variables)
	}
	cmd := exec.Command(e.options.Executable, control.HostCommand) //nolint:noctx // It stops when its input closes.
	if e.host, e.handle.Kubeconfig, err = control.Launch(ctx, cmd, spec, e.options.Progress); err != nil {
		return fmt.Errorf("starting the management cluster: %w", err)
	}
	e.handle.Locks = filepath.Dir(e.handle.Kubeconfig)
	return nil
}

func (e *Environment) connect(ctx context.Context) error {
	kubeconfig, err := clientcmd.LoadFromFile(e.handle.Kubeconfig)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(kubeconfig)
	}
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("reading %s: %w", e.handle.Kubeconfig, err)
	}
	host, err := control.HostOf(kubeconfig)
	if err != nil {
		return err
	}
	if e.options.Backend == Existing {
		e.options.Progress("using the management cluster at " + config.Host)
	}
	if e.engine, err = engine.Connect(ctx, config, host); err != nil {
		return err
	}
	e.alive, e.detach = context.WithCancelCause(context.WithoutCancel(ctx))
	if host != nil {
		go func() { e.detach(host.Wait(e.alive)) }()
	}
	return nil
}

func (e *Environment) prepare(p *Provider) (*engine.Provider, error) {
	return p.prepare(e.options.Config, e.engine)
}

// bystander names a provider's bystander cluster. No such name is part of another.
func (e *Environment) bystander(p *Provider) string {
	return fmt.Sprintf("bystander-%s%.2x", e.handle.RunID, sha256.Sum256([]byte(p.Name)))
}

// uniqueID makes names that no other run has. Nothing else depends on it, so it has no seed.
func uniqueID() string { return strings.ToLower(rand.Text()[:8]) }
