package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/runner/bystander"
	"github.com/capsize-e2e/capsize/internal/runner/lock"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

// maxNamespacePrefix is how much of a scenario's name goes in that of its namespace.
const maxNamespacePrefix = 40

// Run runs a scenario with one of the environment's providers, in a namespace of its own,
// and cleans up after it. Call Finish after the last, for what no one scenario can judge.
// An error means that the scenario is invalid, or that its result could not be saved.
func (e *Environment) Run(ctx context.Context, provider *Provider, scenario chaos.Scenario) (Result, error) {
	p := provider.profile()
	job, err := e.newJob(p, scenario)
	if err != nil {
		return Result{}, err
	}
	running, stop := e.whileAlive(ctx, p)
	defer stop()
	alone := job.Provider.Serial(scenario)
	acquire := func() (func(), error) { return e.acquireLock(running, p, alone) }
	if alone && len(e.extras) > 0 && e.skipReason(p, job) == "" {
		extra, release, claimErr := e.claimExtra(running)
		if claimErr == nil {
			defer release()
			return extra.Run(ctx, provider, scenario)
		}
		acquire = func() (func(), error) { return nil, claimErr }
	}
	return e.runAndSave(running, p, job, acquire)
}

// RunTogether runs scenarios all at once and with no other, even those that Run would keep apart, so that
// one kill of a manager serves them all. They can slow each other: confirm a failure with Run.
// With Options.ExtraClusters, they have one of those to themselves.
func (e *Environment) RunTogether(
	ctx context.Context, provider *Provider, scenarios ...chaos.Scenario,
) ([]Result, error) {
	p := provider.profile()
	running, stop := e.whileAlive(ctx, p)
	defer stop()
	if len(e.extras) > 0 {
		extra, release, err := e.claimExtra(running)
		if err != nil {
			return e.runAtOnce(running, p, scenarios, err)
		}
		defer release()
		return extra.RunTogether(ctx, provider, scenarios...)
	}
	release, lockErr := e.acquireLock(running, p, true)
	if lockErr == nil {
		defer release()
	}
	return e.runAtOnce(running, p, scenarios, lockErr)
}

// runAtOnce runs scenarios that share one lock. If that could not be had, each reports lockErr.
func (e *Environment) runAtOnce(
	ctx context.Context, p *profile.Profile, scenarios []chaos.Scenario, lockErr error,
) ([]Result, error) {
	acquire := func() (func(), error) { return releaseNothing, lockErr }

	results := make([]Result, len(scenarios))
	var running errgroup.Group
	for i, scenario := range scenarios {
		running.Go(func() error {
			job, err := e.newJob(p, scenario)
			if err != nil {
				return err
			}
			results[i], err = e.runAndSave(ctx, p, job, acquire)
			return err
		})
	}
	err := running.Wait()
	return results, err
}

// An acquireFunc waits until a scenario may run.
type acquireFunc func() (release func(), err error)

func releaseNothing() {}

func (e *Environment) acquireLock(ctx context.Context, p *profile.Profile, alone bool) (release func(), err error) {
	return e.locks().Acquire(ctx, lock.Request{Alone: alone, Cores: p.CoresPerScenario})
}

// newJob validates a scenario, and marks the run as begun.
func (e *Environment) newJob(p *profile.Profile, scenario chaos.Scenario) (runner.Job, error) {
	wasStartedWith := slices.ContainsFunc(e.options.Providers, func(own *Provider) bool { return own.Name == p.Name })
	if !wasStartedWith {
		return runner.Job{}, fmt.Errorf("the environment was not started with the provider %s", p.Name)
	}
	prepared, err := e.prepare(p)
	if err != nil {
		return runner.Job{}, err
	}
	rules := scenarios.Rules{Catalog: prepared.Catalog, Intervals: prepared.Intervals}
	if err := rules.Validate(scenario); err != nil {
		return runner.Job{}, fmt.Errorf("the scenario %s: %w", scenario.Name, err)
	}
	if err := e.artifacts().MarkUnfinished(e.handle.RunID); err != nil {
		return runner.Job{}, err
	}
	prepared.Policy = prepared.Policy.For(scenario.Name, e.runner.Versions)
	safeToForce := p.IsDisposable(e.options.backend()) || (prepared.Builtin && e.runner.Host != nil)
	bystanderName := ""
	if p.HasBystander() {
		bystanderName = bystander.Name(e.handle.RunID, p.Name)
	}
	return runner.Job{
		Scenario:         scenario,
		Provider:         prepared,
		Bystander:        bystanderName,
		NamespaceCreated: e.options.NamespaceCreated,
		DumpDir:          e.artifacts().Dumps(),
		Keep:             e.options.SkipCleanup,
		Confined:         e.options.Backend == Existing && !e.options.AllowSharedFaults,
		MayForce:         e.options.ForceCleanup || safeToForce,
		Progress:         func(text string) { e.options.reportStep(p.Name, scenario.Name, text) },
	}, nil
}

// whileAlive returns a context that also ends when the management cluster dies. Its cause is
// runner.ErrAborted if there is no point in cleaning up.
func (e *Environment) whileAlive(ctx context.Context, p *profile.Profile) (context.Context, func()) {
	interruption := errors.New("interrupted")
	if p.IsDisposable(e.options.backend()) && !p.HasClaim() {
		interruption = fmt.Errorf("%w: interrupted", runner.ErrAborted)
	}
	joined, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	onInterrupt := func() { cancel(interruption) }
	onDeath := func() {
		// The cause is not wrapped, so that only ErrAborted is matched.
		cancel(fmt.Errorf("%w: %s", runner.ErrAborted, context.Cause(e.alive).Error()))
	}
	stopOnDeath := context.AfterFunc(e.alive, onDeath)
	stopOnInterrupt := context.AfterFunc(ctx, onInterrupt)

	// AfterFunc uses a goroutine even for a context that has ended, and the caller must not get ahead of it.
	switch {
	case e.died():
		onDeath()
	case ctx.Err() != nil:
		onInterrupt()
	}
	return joined, func() {
		stopOnDeath()
		stopOnInterrupt()
		cancel(nil)
	}
}

// runAndSave saves an attempt even for a scenario that is skipped, or that never gets its lock.
func (e *Environment) runAndSave(
	ctx context.Context, p *profile.Profile, job runner.Job, acquire acquireFunc,
) (Result, error) {
	job.Token = uniqueID()
	a := attempt{
		Attempt: artifacts.Attempt{RunID: e.handle.RunID, Token: job.Token},
		Result:  Result{Scenario: job.Scenario.Name, Provider: job.Provider.Name, Violations: []Violation{}},
	}
	a.Result.Backend = e.options.Backend
	folder, err := e.artifacts().NewFolder(job.Provider.Name, job.Scenario.Name)
	if err != nil {
		return a.Result, err
	}
	if reason := e.skipReason(p, job); reason != "" {
		a.Result.Verdict = Skipped
		a.Result.Reason = reason
		return a.Result, e.save(folder, a)
	}
	release, err := acquire()
	if err != nil {
		a.Result.Verdict = Inconclusive
		a.Result.Reason = cmp.Or(context.Cause(ctx), err).Error()
		return a.Result, e.save(folder, a)
	}
	defer release()

	job.Namespace = namespaceFor(job.Scenario.Name, job.Token)
	job.ClusterNames = runner.NameClusters(job.Token, job.Scenario.Cluster)
	outcome, err := e.runJob(ctx, p, job, folder)
	if err != nil {
		return a.Result, err
	}
	a.Result = judgeOutcome(outcome, folder)
	a.Result.Backend = e.options.Backend
	if cause := context.Cause(ctx); a.Result.Verdict == Inconclusive && errors.Is(cause, runner.ErrAborted) {
		// A failed call can be recorded just before the news that explains it.
		a.Result.Reason = cause.Error()
	}
	a.account(job, outcome)
	if a.Result.Verdict == Pass && outcome.Removed && !outcome.Complete {
		// Nobody reads the notes of a pass.
		notes := strings.Join(outcome.Notes, "; ")
		e.options.Progress(fmt.Sprintf("warning: %s %s: %s", p.Name, job.Scenario.Name, notes))
	}
	return a.Result, e.save(folder, a)
}

func (e *Environment) skipReason(p *profile.Profile, job runner.Job) string {
	return e.options.selectionRules(p, job.Provider).SkipReason(job.Scenario)
}

// runJob runs a job, with its timeline in a folder.
func (e *Environment) runJob(
	ctx context.Context, p *profile.Profile, job runner.Job, folder string,
) (runner.Outcome, error) {
	repeat, err := e.options.repeatCommand(p.Source, job.Scenario, folder)
	if err != nil {
		return runner.Outcome{}, err
	}
	job.Repeat = repeat

	timelineFile, err := e.artifacts().CreateTimeline(folder)
	if err != nil {
		return runner.Outcome{}, err
	}
	defer timelineFile.Close()
	job.Timeline = timelineFile

	job.Journal, err = e.openJournal(p, job)
	if err != nil {
		return runner.Outcome{}, err
	}
	outcome := e.runner.Run(ctx, job)
	if job.Journal != nil {
		_ = job.Journal.Close(outcome.Complete) // A journal that stays costs `capsize clean` only a look.
	}
	return outcome, nil
}

func namespaceFor(scenario, token string) string {
	prefix := strings.ReplaceAll(scenario, "/", "-")
	if len(prefix) > maxNamespacePrefix {
		prefix = prefix[:maxNamespacePrefix]
	}
	return prefix + "-" + token
}
