package framework

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/suitecheck"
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
	attempts, err := e.readAttempts()
	if err != nil {
		return nil, err
	}
	all := e.all()
	results := make([][]Result, len(all))
	errs := make([]error, len(all))
	var finishing sync.WaitGroup
	for i, each := range all {
		own := e.attemptsOn(each, attempts)
		finishing.Go(func() { results[i], errs[i] = each.finishOwn(ctx, own) })
	}
	finishing.Wait()
	return slices.Concat(results...), errors.Join(errs...)
}

// attemptsOn leaves out those that the run's other management clusters made. What one of them stranded or saw crash
// must excuse nothing here.
func (e *Environment) attemptsOn(one *Environment, attempts []attempt) []attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a attempt) bool {
		madeIt := func(other *Environment) bool { return other != one && other.handle.RunID == a.RunID }
		return slices.ContainsFunc(e.all(), madeIt)
	})
}

// finishOwn is Finish for one management cluster.
func (e *Environment) finishOwn(ctx context.Context, attempts []attempt) ([]Result, error) {
	suiteResults, err := e.checkSuite(ctx, attempts)
	errs := []error{err}

	var results []Result
	for _, a := range attempts {
		if a.RunID != e.handle.RunID {
			continue
		}
		if len(a.Late) > 0 {
			a.Result = a.Result.withLate(a.Late)
			errs = append(errs, e.save(a.Result.Folder, a))
		}
		results = append(results, e.noteWhere(a.Result))
	}
	for _, result := range suiteResults {
		if result.Verdict == Pass && len(result.Notes) == 0 {
			continue
		}
		result = e.noteWhere(result)
		results = append(results, result)
		errs = append(errs, e.saveSuiteResult(result))
	}
	return results, errors.Join(errs...)
}

// checkSuite runs the final checks, and sets Late in each attempt that a leak is traced to.
// It leaves them out for a run that was cut short, whose results say so already.
func (e *Environment) checkSuite(ctx context.Context, attempts []attempt) ([]Result, error) {
	providers, err := e.prepareActive()
	if err != nil {
		return nil, err
	}
	suite := suitecheck.Suite{
		RunID:      e.handle.RunID,
		Env:        e.runner,
		Providers:  providers,
		Baseline:   e.baseline,
		Bystanders: e.bystanders,
		Shared:     e.options.Backend == Existing,
		Died:       e.died,
	}
	for _, a := range attempts {
		suite.Attempts = append(suite.Attempts, a.Attempt)
	}

	var results []Result
	died := e.died()
	if ctx.Err() == nil && !died {
		judgement, late := suite.JudgeLeftovers(ctx)
		results = append(results, suiteResultOf(suitecheck.LeftoversName, judgement))
		for i, violations := range late {
			attempts[i].Late = violationsOf(violations)
		}
	}
	if died && !slices.ContainsFunc(attempts, e.wasAborted) {
		// It died while it had no scenario, so nothing else says that this search is missing.
		results = append(results, suiteResultOf(suitecheck.LeftoversName, check.Judgement{
			Verdict: check.Inconclusive,
			Reason:  context.Cause(e.alive).Error(),
		}))
	}
	// This runs even if the management cluster has died, since a crash may be what ended it.
	if ctx.Err() == nil {
		crashes := suiteResultOf(suitecheck.CrashesName, suite.JudgeCrashes(ctx))
		results = append([]Result{crashes}, results...)
	}
	return results, nil
}

// wasAborted holds for an attempt of this environment's whose result says that the management cluster died.
func (e *Environment) wasAborted(a attempt) bool {
	isOwn := a.RunID == e.handle.RunID
	return isOwn && a.Result.Verdict == Inconclusive && strings.HasPrefix(a.Result.Reason, runner.ErrAborted.Error())
}

func (e *Environment) saveSuiteResult(result Result) error {
	folder, err := e.artifacts().NewFolder(result.Provider, result.Scenario)
	if err != nil {
		return err
	}
	return e.save(folder, attempt{Result: result})
}
