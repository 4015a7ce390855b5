package explore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	faultFreeRuns = 3
	combinations  = 5000
)

// A Runner runs scenarios with one provider.
type Runner interface {
	Run(ctx context.Context, s chaos.Scenario) (framework.Result, error)
	RunTogether(ctx context.Context, scenarios ...chaos.Scenario) ([]framework.Result, error)
}

// A Search runs plans until its context's deadline, and keeps its State in Dir.
type Search struct {
	Runner
	*State
	Dir      string
	Seed     uint64
	Parallel int
	Progress func(string)

	mu sync.Mutex
	// results has one for each run that was not cut short.
	results  []framework.Result
	cutShort []string
	// took holds how long the plans that held took, by which it is told whether another would end in time.
	took []float64
}

// Explore returns a result for each plan that was judged, and for each earlier finding.
func (s *Search) Explore(ctx context.Context) ([]framework.Result, error) {
	for _, f := range s.Findings {
		s.results = append(s.results, f.Result)
	}
	if len(s.Lifecycle.Points) == 0 {
		if err := s.record(ctx); err != nil {
			return s.results, err
		}
	}
	var suspects []Trial
	tried := map[string]bool{}
	for _, t := range s.Trials {
		if tried[t.Plan.String()] = true; t.Outcome == Suspect {
			suspects = append(suspects, t)
		} else if t.Outcome == Unconfirmed {
			s.results = append(s.results, s.unconfirmed(t, nil))
		}
	}
	plans := slices.DeleteFunc(append(s.Lifecycle.Singles(s.Seed), s.Lifecycle.Combinations(s.Seed, combinations)...), func(p Plan) bool { return tried[p.String()] })

	running, ctx := errgroup.WithContext(ctx)
	slots := make(chan struct{}, s.Parallel)
	for _, t := range suspects {
		slots <- struct{}{}
		running.Go(func() error { defer func() { <-slots }(); return s.confirm(ctx, t.Plan, t.Violation, nil) })
	}
	for len(plans) > 0 {
		var wave []Plan
		wave, plans = s.nextWave(plans)
		// A wave of kills has the management cluster to itself.
		width := map[bool]int{true: s.Parallel, false: 1}[wave[0].kills()]
		for range width {
			slots <- struct{}{}
		}
		if !s.timeFor(ctx) {
			break
		}
		running.Go(func() error {
			defer func() {
				for range width {
					<-slots
				}
			}()
			return s.try(ctx, wave)
		})
	}
	err := running.Wait()
	return s.results, err
}

// record runs the lifecycle with no fault, several times over.
func (s *Search) record(ctx context.Context) error {
	s.Progress("recording a fault-free lifecycle")
	results, err := s.RunTogether(ctx, slices.Repeat([]chaos.Scenario{recording()}, faultFreeRuns)...)
	if err != nil {
		return err
	}
	s.results = append(s.results, results...)
	var records []*timeline.Timeline
	for _, result := range results {
		if result.Verdict != framework.Pass {
			return fmt.Errorf("with no fault the verdict is %s, so there is nothing to compare with: %s", result.Verdict, result.Reason)
		}
		record, err := timeline.ReadFile(filepath.Join(s.Dir, result.Folder, timeline.File))
		if err != nil {
			return err
		}
		records, s.took = append(records, record), append(s.took, result.Seconds)
	}
	s.Lifecycle = Common(records...)
	s.Progress(fmt.Sprintf("%d writes and cloud calls make %d points", s.Lifecycle.Observed, len(s.Lifecycle.Points)))
	return s.save(s.Dir)
}

// nextWave takes the first plan and, if it kills, the next that kill too.
func (s *Search) nextWave(plans []Plan) (wave, rest []Plan) {
	if !plans[0].kills() {
		return plans[:1], plans[1:]
	}
	for _, p := range plans {
		if len(wave) < s.Parallel && p.kills() && p[0].By == plans[0][0].By && len(p) == 1 == (len(plans[0]) == 1) {
			wave = append(wave, p)
		} else {
			rest = append(rest, p)
		}
	}
	return wave, rest
}

func (s *Search) timeFor(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	deadline, limited := ctx.Deadline()
	recent := s.took[max(0, len(s.took)-s.Parallel):]
	return ctx.Err() == nil && (!limited || len(recent) == 0 || time.Until(deadline).Seconds() > slices.Sorted(slices.Values(recent))[len(recent)/2])
}

func (s *Search) try(ctx context.Context, wave []Plan) (err error) {
	s.mu.Lock()
	wave = slices.DeleteFunc(wave, s.failsAlready)
	s.mu.Unlock()
	if len(wave) == 0 {
		return nil
	}
	var scenarios []chaos.Scenario
	for _, p := range wave {
		scenarios = append(scenarios, s.Lifecycle.Scenario(p))
	}
	results := make([]framework.Result, 1)
	if wave[0].kills() {
		results, err = s.RunTogether(ctx, scenarios...)
	} else {
		results[0], err = s.Run(ctx, scenarios[0])
	}
	if err != nil {
		return err
	}
	var errs []error
	for i, result := range results {
		errs = append(errs, s.judge(ctx, wave[i], result))
	}
	return errors.Join(errs...)
}

func (s *Search) judge(ctx context.Context, p Plan, result framework.Result) error {
	switch {
	case result.Verdict == framework.Fail:
		if err := s.note(Trial{Plan: p, Outcome: Suspect, Violation: violationOf(result)}); err != nil {
			return err
		}
		return s.confirm(ctx, p, violationOf(result), &result)
	case result.Verdict == framework.Pass:
		return s.note(Trial{Plan: p, Outcome: Held}, result)
	case result.Verdict == framework.Known:
		return s.note(Trial{Plan: p, Outcome: Known, Violation: violationOf(result)}, result)
	case ctx.Err() != nil && len(result.Violations) > 0 && !s.judgementOf(result).Listed:
		return s.note(Trial{Plan: p, Outcome: Suspect, Violation: violationOf(result)}, result)
	case ctx.Err() != nil:
		s.discard(result)
		return nil //nolint:nilerr // The end of the budget is no error.
	case result.Verdict == framework.Inconclusive && s.judgementOf(result).Unreached:
		result.Verdict = framework.Skipped
		return s.note(Trial{Plan: p, Outcome: Unreached}, result)
	}
	// It was skipped or proves nothing, and stays to be tried when the exploration goes on.
	return s.note(Trial{Plan: p}, result)
}

// judgementOf reads a run's record, for what its result does not say. With no record it says nothing.
func (s *Search) judgementOf(result framework.Result) check.Judgement {
	record, err := timeline.ReadFile(filepath.Join(s.Dir, result.Folder, timeline.File))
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

// note keeps a trial, unless it has no outcome, and some results.
func (s *Search) note(t Trial, results ...framework.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome := string(t.Outcome)
	if outcome == "" {
		outcome = string(results[0].Verdict)
	}
	s.Progress(outcome + ": " + t.Plan.String())
	if s.results = append(s.results, results...); t.Outcome == Held {
		s.took = append(s.took, results[0].Seconds)
	}
	if known := s.trial(t.Plan); known != nil {
		*known = t
	} else if t.Outcome != "" {
		s.Trials = append(s.Trials, t)
	}
	return s.save(s.Dir)
}
