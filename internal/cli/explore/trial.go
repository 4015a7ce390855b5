package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/check"
)

// try runs a batch of plans and judges each.
func (s *Search) try(ctx context.Context, batch []Plan) error {
	s.mu.Lock()
	batch = slices.DeleteFunc(batch, s.failsAlready)
	s.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	results, err := s.runBatch(ctx, batch)
	if err != nil {
		return err
	}
	var errs []error
	for i, result := range results {
		errs = append(errs, s.judge(ctx, batch[i], result))
	}
	return errors.Join(errs...)
}

func (s *Search) runBatch(ctx context.Context, batch []Plan) ([]framework.Result, error) {
	if !batch[0].disturbsManager() {
		// Such a plan is a batch by itself.
		result, err := s.Run(ctx, s.Lifecycle.Scenario(batch[0]))
		return []framework.Result{result}, err
	}
	var together []chaos.Scenario
	for _, plan := range batch {
		together = append(together, s.Lifecycle.Scenario(plan))
	}
	return s.RunTogether(ctx, together...)
}

// judge turns the result of a plan's first run into a trial, and confirms a failure.
func (s *Search) judge(ctx context.Context, p Plan, result framework.Result) error {
	violation := violationOf(result)
	suspect := Trial{Plan: p, Outcome: Suspect, Violation: violation}
	switch result.Verdict {
	case framework.Pass:
		return s.saveTrial(Trial{Plan: p, Outcome: Held}, result)
	case framework.Known:
		return s.saveTrial(Trial{Plan: p, Outcome: Known, Violation: violation}, result)
	case framework.Fail:
		if err := s.saveTrial(suspect); err != nil {
			return err
		}
		return s.confirm(ctx, p, violation, &result)
	}

	if hasEnded(ctx) {
		if len(result.Violations) > 0 && !s.judgementOf(result).Listed {
			return s.saveTrial(suspect, result)
		}
		s.discard(result)
		return nil
	}
	if result.Verdict == framework.Inconclusive && s.judgementOf(result).Unreached {
		result.Verdict = framework.Skipped
		return s.saveTrial(Trial{Plan: p, Outcome: Unreached}, result)
	}
	return s.saveWithoutTrial(p, result)
}

// hasEnded reports whether the search is over. That is no error: it is how a budget ends.
func hasEnded(ctx context.Context) bool { return ctx.Err() != nil }

// violationOf names the violation by which failures are compared. It is a run's first, but same-state comes last:
// it names the Cluster whatever is amiss, so it would make one failure of two bugs.
func violationOf(result framework.Result) string {
	if len(result.Violations) == 0 {
		return result.Reason
	}
	for _, v := range result.Violations {
		if v.Invariant != chaos.SameState {
			return nameOf(v)
		}
	}
	return nameOf(result.Violations[0])
}

func nameOf(v framework.Violation) string {
	return fmt.Sprintf("%s %s %s", v.Invariant, v.Kind, v.Reason)
}

// judgementOf reads a run's record, for what its result does not say. With no record it says nothing.
func (s *Search) judgementOf(result framework.Result) check.Judgement {
	record, err := s.readRecord(result)
	if err != nil {
		return check.Judgement{}
	}
	return check.Judge(record)
}

// discard marks for removal the record of a run that the budget cut short, which would only read as inconclusive.
func (s *Search) discard(result framework.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result.Folder != "" {
		s.cutShort = append(s.cutShort, result.Folder)
	}
}

// saveTrial saves a trial in place of any earlier one of its plan, and adds some results to the report.
func (s *Search) saveTrial(trial Trial, results ...framework.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress(fmt.Sprintf("%s: %s", trial.Outcome, trial.Plan))
	s.results = append(s.results, results...)
	if trial.Outcome == Held {
		s.passSeconds = append(s.passSeconds, results[0].Seconds)
	}
	if earlier := s.trialOf(trial.Plan); earlier != nil {
		*earlier = trial
	} else {
		s.Trials = append(s.Trials, trial)
	}
	return s.save(s.Dir)
}

// saveWithoutTrial reports a run that was skipped or proves nothing. Its plan stays to be tried when the
// exploration goes on.
func (s *Search) saveWithoutTrial(p Plan, result framework.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress(fmt.Sprintf("%s: %s", result.Verdict, p))
	s.results = append(s.results, result)
	return s.save(s.Dir)
}
