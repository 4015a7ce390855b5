// Package suite runs many scenarios on goroutines, as the command does.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/report"
)

var errInterrupted = errors.New("interrupted")

// Run starts an environment, runs each case repeat times and stops it.
func Run(
	ctx context.Context, options framework.Options, cases []framework.Case, repeat, parallel int,
	progress *console.Console,
) report.Report {
	options.Progress = progress.Say
	options.StepProgress = progress.Step
	options.ExtraClusters = ExtraClustersFor(cases, repeat, options.ExtraClusters)
	progress.Plan(len(cases) * repeat)
	r := report.New(options)
	anyApplies := slices.ContainsFunc(cases, func(c framework.Case) bool { return c.Skip == "" })
	if !anyApplies {
		r.Results = notRun(cases, "")
		return r
	}

	started := time.Now()
	env, err := framework.Start(ctx, options)
	if err != nil {
		r.Error = err.Error()
		r.Results = notRun(cases, "the environment did not start")
		return r
	}
	r.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
	r.Managers = env.Managers()
	options.Progress(fmt.Sprintf("the management cluster is ready; running %d at a time", parallel))

	// The queue stops on an interruption, or when the management cluster dies. The cause says which.
	queueCtx, stopQueue := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopQueue(nil)
	go func() {
		died := env.Wait(ctx)
		stopQueue(cmp.Or(died, errInterrupted))
	}()
	q := queue{cases: LongestFirst(cases), repeat: repeat, parallel: parallel, extraClusters: options.ExtraClusters}
	neverBegun, runErr := q.run(queueCtx, func(c framework.Case) error {
		result, err := env.Run(ctx, c.Provider, c.Scenario)
		if err != nil {
			return err
		}
		progress.Finish(result)
		return nil
	})

	results, finishErr := env.Finish(ctx)
	r.Results = results
	if runErr == nil && ctx.Err() != nil {
		// Even if every scenario has passed, the search for leftovers was not made.
		runErr = errInterrupted
	}
	if len(neverBegun) > 0 {
		r.Results = append(r.Results, notRun(neverBegun, context.Cause(queueCtx).Error())...)
	}
	closeErr := env.Close(context.WithoutCancel(ctx))
	if err := errors.Join(runErr, finishErr, closeErr); err != nil {
		r.Error = err.Error()
	}
	return r
}

// notRun returns the results of cases that did not run: skipped if they do not apply, and otherwise inconclusive.
func notRun(cases []framework.Case, reason string) []framework.Result {
	var results []framework.Result
	for _, c := range cases {
		result := framework.Result{
			Scenario:   c.Scenario.Name,
			Provider:   c.Provider.Name,
			Verdict:    framework.Inconclusive,
			Reason:     reason,
			Violations: []framework.Violation{},
		}
		if c.Skip != "" {
			result.Verdict = framework.Skipped
			result.Reason = c.Skip
		}
		results = append(results, result)
	}
	return results
}
