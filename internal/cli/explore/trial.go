package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/check"
)

// try runs a batch of plans and judges each. It returns what is left to try of the packs among them.
func (s *Search) try(ctx context.Context, batch []task) ([]task, error) {
	s.mu.Lock()
	batch = slices.DeleteFunc(slices.Clone(batch), func(t task) bool { return !t.isPack && s.failsAlready(t.plan) })
	s.mu.Unlock()
	if len(batch) == 0 {
		return nil, nil
	}
	results, err := s.runBatch(ctx, batch)
	if err != nil {
		return nil, err
	}
	var next []task
	var errs []error
	for i, t := range batch {
		if !t.isPack {
			errs = append(errs, s.judge(ctx, t.plan, results[i]))
			continue
		}
		left, err := s.judgePack(ctx, t.plan, results[i])
		next = append(next, left...)
		errs = append(errs, err)
	}
	return next, errors.Join(errs...)
}

func (s *Search) runBatch(ctx context.Context, batch []task) ([]framework.Result, error) {
	var together []chaos.Scenario
	for _, t := range batch {
		if t.isPack {
			together = append(together, s.Lifecycle.packScenario(t.plan))
		} else {
			together = append(together, s.Lifecycle.Scenario(t.plan))
		}
	}
	if batch[0].plan.disturbsManager() {
		return s.RunTogether(ctx, together...)
	}
	// Any other plan is a batch by itself.
	result, err := s.Run(ctx, together[0])
	return []framework.Result{result}, err
}

// judge turns the result of a plan's first run into a trial, and confirms a failure.
func (s *Search) judge(ctx context.Context, p Plan, result framework.Result) error {
	violation := violationOf(result)
	_, missed := s.proofsOf(p, result)
	suspect := Trial{Plan: p, Outcome: Suspect, Violation: violation, Unproved: len(missed) > 0}
	switch result.Verdict {
	case framework.Pass:
		return s.saveTrial(Trial{Plan: p, Outcome: Held}, result)
	case framework.Known:
		issue := s.judgementOf(result).KnownIssue
		byName := issue != nil && len(issue.After) == 0
		return s.saveTrial(Trial{Plan: p, Outcome: Known, Violation: violation, KnownByName: byName}, result)
	case framework.Fail:
		if err := s.saveTrial(suspect); err != nil {
			return err
		}
		return s.confirm(ctx, suspect, &result)
	}

	if hasEnded(ctx) {
		if s.judgementOf(result).Broken {
			return s.saveTrial(suspect, result)
		}
		s.discard(result)
		return nil
	}
	if result.Verdict == framework.Inconclusive && s.judgementOf(result).Unreached {
		result.Verdict = framework.Skipped
		return s.saveTrial(Trial{Plan: p, Outcome: Unreached, Folder: result.Folder}, result)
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
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", v.Invariant, v.Kind, v.Reason, v.That))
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
	if trial.Outcome != Suspect || !s.isSuspect(trial.Plan) {
		s.Progress(fmt.Sprintf("%s: %s", trial.Outcome, trial.Plan.brief()))
	}
	s.savedATrial = true
	s.results = append(s.results, results...)
	if trial.Outcome == Held {
		s.passSeconds = append(s.passSeconds, results[0].Seconds)
	}
	s.putTrial(trial)
	return s.save(s.Dir)
}

// saveWithoutTrial reports a run that was skipped or proves nothing. Its plan stays to be tried when the
// exploration goes on.
func (s *Search) saveWithoutTrial(p Plan, result framework.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress(fmt.Sprintf("%s: %s", result.Verdict, p.brief()))
	s.results = append(s.results, result)
	return s.save(s.Dir)
}
