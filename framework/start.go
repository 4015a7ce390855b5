package framework

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner/bystander"
	"github.com/capsize-e2e/capsize/internal/runner/suitecheck"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// Start brings up an environment. The caller must Close it. If the caller dies
// first, a management cluster that Start made still goes.
func Start(ctx context.Context, options Options) (*Environment, error) {
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Artifacts, 0o755); err != nil {
		return nil, fmt.Errorf("making the artifacts folder: %w", err)
	}
	e := newEnvironment(options)
	if err := e.start(ctx); err != nil {
		return nil, errors.Join(err, e.Close(context.WithoutCancel(ctx)))
	}
	return e, nil
}

func (e *Environment) start(ctx context.Context) error {
	if e.options.Backend != Existing {
		if err := e.launchHost(ctx); err != nil {
			return err
		}
	}
	if err := e.connect(ctx); err != nil {
		return err
	}
	if err := e.takeBaseline(ctx); err != nil {
		return err
	}
	for _, p := range e.options.activeProfiles() {
		if !p.HasBystander() {
			continue
		}
		if err := e.createBystander(ctx, p); err != nil {
			return fmt.Errorf("creating the bystander cluster: %w", err)
		}
	}
	return e.startExtras(ctx)
}

// launchHost starts the process that holds the management cluster.
func (e *Environment) launchHost(ctx context.Context) error {
	// Only a host writes logs. A suite's specs can each start a run on an existing cluster, in the same folder.
	logsLock, err := e.logsDir().LockLogs()
	if err != nil {
		return err
	}
	e.logsLock = logsLock

	spec, err := e.hostSpec()
	if err != nil {
		return err
	}
	cmd := exec.Command(e.options.Executable, hostapi.HostCommand) //nolint:noctx // It stops when its input closes.
	progress := e.options.Progress
	if e.number > 0 {
		progress = discard // It would only repeat the lines of the first.
	}
	host, kubeconfig, err := hostapi.Launch(ctx, cmd, spec, progress)
	if err != nil {
		return fmt.Errorf("starting the management cluster: %w", redact.New(spec.Credentials...).Error(err))
	}
	e.host = host
	e.handle.Kubeconfig = kubeconfig
	return nil
}

func (e *Environment) hostSpec() (hostapi.Spec, error) {
	defaults, err := e2econfig.Defaults()
	if err != nil {
		return hostapi.Spec{}, err
	}
	spec := hostapi.Spec{
		Protocol:    hostapi.Protocol,
		Backend:     string(e.options.Backend),
		RunID:       e.handle.RunID,
		Artifacts:   string(e.logsDir()),
		Defect:      e.options.Defect,
		Binaries:    e.options.Binaries,
		CAPIVersion: e.options.CAPIVersion,
		Variables:   defaults.Variables,
		ConfigPath:  e.options.Config.path,
		RealCloud:   e.options.RealCloud,
		Keep:        e.options.keepsManagementCluster(),

		StorageVersionsOnly: e.options.StorageVersionsOnly,
	}
	for _, p := range e.options.activeProfiles() {
		prepared, err := e.prepare(p)
		if err != nil {
			return hostapi.Spec{}, err
		}
		spec.Providers = append(spec.Providers, p.Base)
		spec.Variables = profile.Merge(spec.Variables, p.Variables, e.options.Config.Variables)
		spec.Credentials = append(spec.Credentials, prepared.Credentials()...)
		if err := p.AddTo(&spec); err != nil {
			return hostapi.Spec{}, err
		}
	}
	return spec, nil
}

func (e *Environment) takeBaseline(ctx context.Context) error {
	providers, err := e.prepareActive()
	if err != nil {
		return err
	}
	baseline, err := suitecheck.TakeBaseline(ctx, e.runner, providers)
	if err != nil {
		return err
	}
	e.baseline = baseline
	e.runner.SetBaseline(baseline.Objects)
	// Other failures of an inventory may pass. This one would only make every scenario inconclusive.
	if errors.Is(baseline.Blind, command.ErrTooLarge) {
		return fmt.Errorf("%w; have it list only the project or folder that the tests use", baseline.Blind)
	}
	return nil
}

func (e *Environment) createBystander(ctx context.Context, p *profile.Profile) error {
	prepared, err := e.prepare(p)
	if err != nil {
		return err
	}
	cluster := bystander.Cluster{
		Name:     bystander.Name(e.handle.RunID, p.Name),
		Env:      e.runner,
		Provider: prepared,
		Progress: e.options.Progress,
	}
	cluster.Journal, err = e.openJournal(p, cluster.Job())
	if err != nil {
		return err
	}
	// It is listed first, so that Close removes one that is only half made.
	e.bystanders = append(e.bystanders, cluster)
	return cluster.Create(ctx, e.options.NamespaceCreated)
}
