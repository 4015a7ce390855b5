package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Run runs a scenario with one of the environment's providers, in a namespace of its own,
// and cleans up after it. Call Finish after the last, for what no one scenario can judge.
// An error means that the scenario is invalid, or that its result could not be saved.
func (e *Environment) Run(ctx context.Context, provider *Provider, scenario chaos.Scenario) (Result, error) {
	job, err := e.job(provider, scenario)
	if err != nil {
		return Result{}, err
	}
	ctx, stop := e.whileAlive(ctx, e.options.disposable(provider))
	defer stop()
	a, err := e.attempt(ctx, provider, job, func() (func(), error) { return e.takeTurn(ctx, provider, job.Provider.Serial(scenario)) })
	return a.Result, err
}

// RunTogether runs scenarios all at once and with no other, even those that Run would keep apart, so that
// one kill of a manager serves them all. They can slow each other: confirm a failure with Run.
func (e *Environment) RunTogether(ctx context.Context, provider *Provider, scenarios ...chaos.Scenario) ([]Result, error) {
	ctx, stop := e.whileAlive(ctx, e.options.disposable(provider))
	defer stop()
	release, turnErr := e.takeTurn(ctx, provider, true)
	if turnErr == nil {
		defer release()
	}
	results := make([]Result, len(scenarios))
	var running errgroup.Group
	for i, scenario := range scenarios {
		running.Go(func() error {
			job, err := e.job(provider, scenario)
			if err != nil {
				return err
			}
			a, err := e.attempt(ctx, provider, job, func() (func(), error) { return func() {}, turnErr })
			results[i] = a.Result
			return err
		})
	}
	return results, running.Wait()
}

// A turn waits until a scenario may run.
type turn func() (release func(), err error)

func (e *Environment) job(provider *Provider, scenario chaos.Scenario) (runner.Job, error) {
	if !slices.ContainsFunc(e.options.Providers, func(p *Provider) bool { return p.Name == provider.Name }) {
		return runner.Job{}, fmt.Errorf("the environment was not started with the provider %s", provider.Name)
	}
	prepared, err := e.prepare(provider)
	if err != nil {
		return runner.Job{}, err
	}
	if err := (scenarios.Rules{Catalog: prepared.Catalog, Intervals: prepared.Intervals}).Validate(scenario); err != nil {
		return runner.Job{}, fmt.Errorf("the scenario %s: %w", scenario.Name, err)
	}
	prepared.Policy = prepared.Policy.For(scenario.Name, e.engine.Versions)
	return runner.Job{Scenario: scenario, Provider: prepared, Bystander: e.bystanderName(provider), NamespaceCreated: e.options.NamespaceCreated,
		DumpDir:  e.dumpDir(),
		Keep:     e.options.SkipCleanup,
		MayForce: e.options.ForceCleanup || provider.builtin() && e.engine.Host != nil,
		Progress: func(text string) { e.options.Progress(provider.Name + " " + scenario.Name + ": " + text) },
	}, e.markUnfinished()
}

func (e *Environment) dumpDir() string {
	return filepath.Join(e.options.Artifacts, "clusters", "bootstrap", "resources")
}

// whileAlive returns a context that also ends when the management cluster dies.
func (e *Environment) whileAlive(ctx context.Context, disposable bool) (context.Context, func()) {
	joined, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	died := func() { cancel(fmt.Errorf("%w: %v", runner.ErrAborted, context.Cause(e.alive))) } //nolint:errorlint // Only ErrDoomed is to be matched.
	interrupted := func() {
		if !disposable {
			cancel(errors.New("interrupted"))
		}
		cancel(fmt.Errorf("%w: interrupted", runner.ErrAborted))
	}
	stopDied, stopInterrupted := context.AfterFunc(e.alive, died), context.AfterFunc(ctx, interrupted)
	if e.alive.Err() != nil {
		died()
	} else if ctx.Err() != nil {
		interrupted()
	}
	return joined, func() { stopDied(); stopInterrupted(); cancel(nil) }
}

func (e *Environment) attempt(ctx context.Context, provider *Provider, job runner.Job, await turn) (attempt, error) {
	a := attempt{RunID: e.handle.RunID, Token: uniqueID(), Result: Result{Scenario: job.Scenario.Name, Provider: job.Provider.Name, Violations: []Violation{}}}
	folder, err := e.newFolder(job.Provider.Name, job.Scenario.Name)
	if err != nil {
		return a, err
	}
	if reason := e.options.skipReason(provider, job.Provider, job.Scenario); reason != "" {
		a.Result.Verdict, a.Result.Reason = Skipped, reason
		return a, e.save(folder, a)
	}
	release, err := await()
	if err != nil {
		a.Result.Verdict, a.Result.Reason = Inconclusive, cmp.Or(context.Cause(ctx), err).Error()
		return a, e.save(folder, a)
	}
	defer release()
	if job.Repeat, err = e.options.repeatCommand(provider, job.Scenario, folder); err != nil {
		return a, err
	}
	record, err := os.Create(filepath.Join(e.options.Artifacts, folder, timeline.File))
	if err != nil {
		return a, fmt.Errorf("saving the timeline: %w", err)
	}
	defer record.Close()

	slug := strings.ReplaceAll(job.Scenario.Name, "/", "-")
	job.Token, job.Namespace, job.Timeline = a.Token, slug[:min(len(slug), 40)]+"-"+a.Token, record
	job.ClusterNames = runner.NameClusters(a.Token, job.Scenario.Cluster)
	if !e.options.disposable(provider) {
		if job.Journal, err = e.claim(provider, job); err != nil {
			return a, err
		}
	}
	outcome := e.engine.Run(ctx, job)
	if job.Journal != nil {
		_ = job.Journal.Close(outcome.Complete) // A claim that stays costs `capsize clean` a look.
	}
	a.Result = resultOf(outcome.Timeline, check.Judge(outcome.Timeline))
	a.Result.Folder, a.Result.Notes = folder, append(a.Result.Notes, outcome.Notes...)
	if a.Result.Verdict == Inconclusive && errors.Is(context.Cause(ctx), runner.ErrAborted) {
		// A failed call can be recorded just before the news that explains it.
		a.Result.Reason = context.Cause(ctx).Error()
	}
	a.account(job, outcome)
	return a, e.save(folder, a)
}

// account notes what Finish must know so as to judge nothing twice.
func (a *attempt) account(job runner.Job, outcome runner.Outcome) {
	a.Marks = outcome.Marks
	if !outcome.TornDown {
		a.Stranded = len(job.ClusterNames)
	}
	leaked := slices.ContainsFunc(a.Result.Violations, func(v Violation) bool { return v.Invariant == chaos.NoLeak })
	waived := slices.ContainsFunc(job.Provider.Policy.Waivers, func(w policy.Waiver) bool { return w.Invariant == chaos.NoLeak })
	a.Excused = !outcome.TornDown || leaked || waived || len(outcome.Notes) > 0
	for _, event := range outcome.Timeline.Events {
		if event.Crash != nil && event.Crash.Ours {
			a.Crashes = append(a.Crashes, event.Crash.ID)
		}
	}
}
