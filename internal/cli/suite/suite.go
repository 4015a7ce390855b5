// Package suite runs many scenarios on goroutines, as the command does.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// A scenario mostly waits, so a core can carry several. Under Ginkgo each is a process.
const (
	scenariosPerCore = 5
	maxScenarios     = 24
	baseMiB          = 1500
	scenarioMiB      = 150
)

// Parallelism is how many scenarios this machine can run at once.
func Parallelism() int {
	n := min(scenariosPerCore*runtime.GOMAXPROCS(0), maxScenarios)
	if available := process.AvailableMiB(); available > 0 {
		n = min(n, (available-baseMiB)/scenarioMiB)
	}
	return max(n, 1)
}

// Run starts an environment, runs each case repeat times and stops it.
func Run(ctx context.Context, options framework.Options, cases []framework.Case, repeat, parallel int) report.Report {
	r := report.Report{Backend: options.Backend, Defect: options.Defect}
	if !slices.ContainsFunc(cases, func(c framework.Case) bool { return c.Skip == "" }) {
		r.Results = unrun(cases, "")
		return r
	}
	started := time.Now()
	env, err := framework.Start(ctx, options)
	if err != nil {
		r.Error, r.Results = err.Error(), unrun(cases, "the environment did not start")
		return r
	}
	r.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
	r.Managers = env.Managers()
	options.Progress(fmt.Sprintf("the management cluster is ready; running %d at a time", parallel))

	usable, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	go func() { stop(cmp.Or(env.Wait(ctx), errors.New("interrupted"))) }()
	q := queue{cases: cases, repeat: repeat, parallel: parallel}
	neverBegun, runErr := q.run(usable, func(c framework.Case) error {
		result, err := env.Run(ctx, c.Provider, c.Scenario)
		if err == nil {
			options.Progress(fmt.Sprintf("%s %s: %s", result.Provider, result.Scenario, strings.ToUpper(string(result.Verdict))))
		}
		return err
	})
	r.Results, err = env.Finish(ctx)
	if runErr == nil && ctx.Err() != nil {
		runErr = errors.New("interrupted") // Even if every scenario has passed, the search for leftovers was not made.
	}
	if len(neverBegun) > 0 {
		r.Results = append(r.Results, unrun(neverBegun, context.Cause(usable).Error())...)
	}
	if err = errors.Join(runErr, err, env.Close(context.WithoutCancel(ctx))); err != nil {
		r.Error = err.Error()
	}
	return r
}

func unrun(cases []framework.Case, why string) []framework.Result {
	var results []framework.Result
	for _, c := range cases {
		result := framework.Result{Scenario: c.Scenario.Name, Provider: c.Provider.Name, Verdict: framework.Inconclusive, Reason: why, Violations: []framework.Violation{}}
		if c.Skip != "" {
			result.Verdict, result.Reason = framework.Skipped, c.Skip
		}
		results = append(results, result)
	}
	return results
}

// Shard returns every nth case, given "I/N" with I from 1 to N.
func Shard(cases []framework.Case, shard string) ([]framework.Case, error) {
	var i, n int
	if _, err := fmt.Sscanf(shard, "%d/%d", &i, &n); err != nil || i < 1 || i > n || shard != fmt.Sprintf("%d/%d", i, n) {
		return nil, fmt.Errorf("the shard %q must be I/N, with I from 1 to N", shard)
	}
	var share []framework.Case
	for ; i <= len(cases); i += n {
		share = append(share, cases[i-1])
	}
	if len(share) == 0 {
		return nil, fmt.Errorf("the shard %s is empty: only %d scenarios are selected", shard, len(cases))
	}
	return share, nil
}
