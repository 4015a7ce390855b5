// Package suite runs many scenarios on goroutines, as the command does.
package suite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/process"
	"github.com/capsize-e2e/capsize/internal/report"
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

// Run starts an environment, runs the cases and stops it.
func Run(ctx context.Context, options framework.Options, cases []framework.Case, parallel int) report.Report {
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
	options.Progress(fmt.Sprintf("the management cluster is ready; running %d at a time", parallel))

	errs := make([]error, len(cases))
	slots := make(chan struct{}, parallel)
	for _, serial := range []bool{false, true} {
		var running sync.WaitGroup
		for i, c := range cases {
			if c.Serial != serial {
				continue
			}
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				var result framework.Result
				if result, errs[i] = env.Run(ctx, c.Provider, c.Scenario); errs[i] == nil {
					options.Progress(fmt.Sprintf("%s %s: %s", result.Provider, result.Scenario, strings.ToUpper(string(result.Verdict))))
				}
			})
		}
		running.Wait()
	}
	r.Results, err = env.Finish(ctx)
	if err = errors.Join(errors.Join(errs...), err, env.Close(context.WithoutCancel(ctx))); err != nil {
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
