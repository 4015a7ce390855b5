package explore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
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

// Check refuses what cannot be explored, before anything starts. It returns the scenario that a selector names,
// or nil if there is no selector.
func Check(options framework.Options, selectors []string, only string) (base *chaos.Scenario, err error) {
	if len(options.Providers) != 1 {
		return nil, errors.New("an exploration takes one provider")
	}
	if _, err := path.Match(only, ""); err != nil {
		return nil, fmt.Errorf("--only %q: %w", only, err)
	}
	if len(selectors) > 0 {
		base, err = selectOne(options, selectors[0])
		if err != nil {
			return nil, err
		}
	}
	cases, err := framework.Cases(options, recording(base))
	if err != nil {
		return nil, err
	}
	if reason := cases[0].Skip; reason != "" {
		return nil, errors.New("there is nothing to explore: " + reason)
	}
	return base, nil
}

func selectOne(options framework.Options, selector string) (*chaos.Scenario, error) {
	cases, err := framework.Select(options, selector)
	if err != nil {
		return nil, err
	}
	if len(cases) == 1 {
		return &cases[0].Scenario, nil
	}
	var names []string
	for _, c := range cases {
		names = append(names, c.Scenario.Name)
	}
	return nil, fmt.Errorf("an exploration takes one scenario, and %s has %s", selector, strings.Join(names, ", "))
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
