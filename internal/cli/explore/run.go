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

// Check refuses options that cannot be explored with, before anything starts.
func Check(options framework.Options) error {
	if len(options.Providers) != 1 {
		return errors.New("an exploration takes one provider")
	}
	cases, err := framework.Cases(options, recording())
	if err != nil {
		return err
	}
	if reason := cases[0].Skip; reason != "" {
		return errors.New("there is nothing to explore: " + reason)
	}
	return nil
}

// Start starts an environment and searches it. The budget runs from when the management cluster is ready.
func (s *Search) Start(ctx context.Context, options framework.Options, budget time.Duration) report.Report {
	r := report.Report{Backend: options.Backend, Defect: options.Defect}
	s.Progress = options.Progress
	options.Progress = s.progressWithoutSteps

	started := time.Now()
	env, err := framework.Start(ctx, options)
	if err != nil {
		r.Error = err.Error()
		return r
	}
	r.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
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
	if searchErr == nil && !slices.ContainsFunc(s.Trials, Trial.judged) {
		searchErr = errors.New("no plan was judged within the budget")
	}

	suiteResults, finishErr := s.finish(ctx, env)
	r.Results = append(results, suiteResults...)
	envErr := <-died
	interruption := context.Cause(ctx)
	closeErr := env.Close(context.WithoutCancel(ctx))
	if err := errors.Join(searchErr, finishErr, envErr, interruption, closeErr); err != nil {
		r.Error = err.Error()
	}
	return r
}

// progressWithoutSteps drops the steps of plans, since only a plan's outcome is news.
func (s *Search) progressWithoutSteps(text string) {
	if !strings.Contains(text, " explore/") {
		s.Progress(text)
	}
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
