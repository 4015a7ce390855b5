package explore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// providerRunner is the Runner of one provider in a real environment.
type providerRunner struct {
	env      *framework.Environment
	provider *framework.Provider
}

func (r providerRunner) Run(ctx context.Context, s chaos.Scenario) (framework.Result, error) {
	return r.env.Run(ctx, r.provider, s)
}

func (r providerRunner) RunTogether(ctx context.Context, scenarios ...chaos.Scenario) ([]framework.Result, error) {
	return r.env.RunTogether(ctx, r.provider, scenarios...)
}

// Start starts an environment and searches it. The budget runs from when the management cluster is ready.
func (s *Search) Start(ctx context.Context, options framework.Options, budget time.Duration) report.Report {
	s.StorageVersionsOnly = s.StorageVersionsOnly || options.StorageVersionsOnly
	s.ExtraClusters = max(s.ExtraClusters, options.ExtraClusters)
	r := report.New(options)
	r.ExtraClusters = s.ExtraClusters
	r.StorageVersionsOnly = s.StorageVersionsOnly
	s.Progress = options.Progress
	options.StepProgress = func(_, _, _ string) {} // Only a plan's outcome is news.

	started := time.Now()
	env, err := framework.Start(ctx, options)
	if err != nil {
		r.Error = err.Error()
		return r
	}
	r.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
	r.Managers = env.Managers()
	s.Runner = providerRunner{env: env, provider: options.Providers[0]}

	// The search ends with its budget, or when the management cluster dies.
	searchCtx, stopSearch := context.WithTimeout(ctx, budget)
	defer stopSearch()
	died := make(chan error, 1)
	go func() {
		died <- env.Wait(searchCtx)
		stopSearch()
	}()
	results, searchErr := s.Explore(searchCtx)
	stopSearch()
	r.Explorations = []report.Exploration{s.forReport()}
	if searchErr == nil && s.madeNoProgress() {
		searchErr = errors.New("no plan was judged within the budget")
	}

	suiteResults, finishErr := s.finish(ctx, env)
	r.Results = append(results, suiteResults...)
	saveErr := s.saveSuiteFailures(suiteResults)
	envErr := <-died
	interruption := context.Cause(ctx)
	closeErr := env.Close(context.WithoutCancel(ctx))
	if err := errors.Join(searchErr, finishErr, saveErr, envErr, interruption, closeErr); err != nil {
		r.Error = err.Error()
	}
	return r
}

// madeNoProgress holds if no plan has ever been judged, or if this run has faults left and has saved no trial.
func (s *Search) madeNoProgress() bool {
	return !slices.ContainsFunc(s.Trials, Trial.judged) || (s.Pending > 0 && !s.savedATrial)
}

// finish runs the environment's final checks, and returns their results.
func (s *Search) finish(ctx context.Context, env *framework.Environment) ([]framework.Result, error) {
	all, err := env.Finish(ctx)
	var suiteResults []framework.Result
	for _, result := range all {
		if strings.HasPrefix(result.Scenario, "suite/") {
			suiteResults = append(suiteResults, result)
		}
	}
	// These go only now, because Finish reads them to learn which runs the remaining clusters belong to.
	errs := []error{err}
	for _, folder := range s.cutShort {
		errs = append(errs, os.RemoveAll(filepath.Join(s.Dir, folder)))
	}
	return suiteResults, errors.Join(errs...)
}

// saveSuiteFailures keeps the final checks that failed or were inconclusive. The plans behind them have held, and so
// will not be tried again.
func (s *Search) saveSuiteFailures(results []framework.Result) error {
	failures := slices.DeleteFunc(slices.Clone(results), func(r framework.Result) bool {
		return r.Verdict != framework.Fail && r.Verdict != framework.Inconclusive
	})
	if len(failures) == 0 {
		return nil
	}
	s.SuiteFailures = append(s.SuiteFailures, failures...)
	return s.save(s.Dir)
}
