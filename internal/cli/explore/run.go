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

type environment struct {
	env      *framework.Environment
	provider *framework.Provider
}

func (e environment) Run(ctx context.Context, s chaos.Scenario) (framework.Result, error) {
	return e.env.Run(ctx, e.provider, s)
}

func (e environment) RunTogether(ctx context.Context, scenarios ...chaos.Scenario) ([]framework.Result, error) {
	return e.env.RunTogether(ctx, e.provider, scenarios...)
}

// Check refuses options that cannot be explored with, before anything starts.
func Check(options framework.Options) error {
	if len(options.Providers) != 1 {
		return errors.New("an exploration takes one provider")
	}
	cases, err := framework.Cases(options, recording())
	if err == nil && cases[0].Skip != "" {
		err = errors.New("there is nothing to explore: " + cases[0].Skip)
	}
	return err
}

// Start starts an environment and searches it. The budget runs from when the management cluster is ready.
func (s *Search) Start(ctx context.Context, options framework.Options, budget time.Duration) report.Report {
	r := report.Report{Backend: options.Backend, Defect: options.Defect}
	// A plan's outcome is news, and each of its steps is not.
	s.Progress = options.Progress
	options.Progress = func(text string) {
		if !strings.Contains(text, " explore/") {
			s.Progress(text)
		}
	}
	started := time.Now()
	env, err := framework.Start(ctx, options)
	if err != nil {
		r.Error = err.Error()
		return r
	}
	r.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
	searching, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	died := make(chan error, 1)
	go func() { died <- env.Wait(searching); cancel() }()

	s.Runner = environment{env: env, provider: options.Providers[0]}
	r.Results, err = s.Explore(searching)
	cancel()
	if err == nil && !slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.Outcome != Unreached }) {
		err = errors.New("no plan was judged within the budget")
	}
	all, finishErr := env.Finish(ctx)
	r.Results = append(r.Results, slices.DeleteFunc(all, func(result framework.Result) bool { return !strings.HasPrefix(result.Scenario, "suite/") })...)
	// Only now, since Finish reads them to learn whose the clusters that remain are.
	for _, folder := range s.cutShort {
		finishErr = errors.Join(finishErr, os.RemoveAll(filepath.Join(s.Dir, folder)))
	}
	if err = errors.Join(err, finishErr, <-died, context.Cause(ctx), env.Close(context.WithoutCancel(ctx))); err != nil {
		r.Error = err.Error()
	}
	return r
}
