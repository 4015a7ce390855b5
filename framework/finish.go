package framework

import (
	"context"
	"errors"
	"slices"
)

// Finish returns the results of every process, once all scenarios have ended, and judges what no
// scenario could. A leak that showed only after its scenario ended fails that scenario after all.
// Two last results, which are there only if they have something to say, answer for the rest:
// suite/crashes for the managers' crashes, and suite/leftovers for what has appeared since Start.
//
// It may delete the bystanders, so no scenario can follow it. Only the process that called Start can call it.
func (e *Environment) Finish(ctx context.Context) ([]Result, error) {
	if e.baseline == nil {
		return nil, errors.New("only the process that started the environment can finish it")
	}
	attempts, err := e.attempts()
	if err != nil {
		return nil, err
	}
	var last []Result
	// The results of a run that was cut short say so. A manager that crashed may be what ended the management cluster.
	if ctx.Err() == nil && e.alive.Err() == nil {
		last = append(last, e.judgeLeftovers(ctx, attempts))
	}
	if ctx.Err() == nil {
		last = slices.Insert(last, 0, e.judgeCrashes(ctx, attempts))
	}
	var results []Result
	var errs []error
	for _, a := range attempts {
		if a.RunID != e.handle.RunID {
			continue
		}
		if len(a.Late) > 0 {
			a.Result = a.Result.withLate(a.Late)
			errs = append(errs, e.save(a.Result.Folder, *a))
		}
		results = append(results, a.Result)
	}
	for _, result := range last {
		if result.Verdict == Pass && len(result.Notes) == 0 {
			continue
		}
		folder, err := e.newFolder(result.Provider, result.Scenario)
		if err == nil {
			err = e.save(folder, attempt{Result: result})
		}
		results, errs = append(results, result), append(errs, err)
	}
	return results, errors.Join(errs...)
}

func suiteResult(name string) Result {
	return Result{Scenario: "suite/" + name, Provider: "all", Verdict: Pass, Violations: []Violation{}}
}
