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
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	faultFreeRuns   = 3
	maxCombinations = 5000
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
	// Only, if set, is a glob for the names of the points to try.
	Only     string
	Progress func(string)

	// mu guards State and the fields below, while plans run.
	mu sync.Mutex
	// results has one for each run that was not cut short.
	results []framework.Result
	// cutShort lists the folders of the runs that the end of the budget interrupted.
	cutShort []string
	// passSeconds is how long each run that passed took. It tells whether another would end in time.
	passSeconds []float64
}

// Explore returns a result for each plan that was judged, and for each earlier finding.
func (s *Search) Explore(ctx context.Context) ([]framework.Result, error) {
	for _, finding := range s.Findings {
		s.results = append(s.results, finding.Result)
	}
	if len(s.Lifecycle.Points) == 0 {
		if err := s.recordLifecycle(ctx); err != nil {
			return s.results, err
		}
	}
	chosen, err := s.Lifecycle.only(s.Only)
	if err != nil {
		return s.results, err
	}
	var suspects []Trial
	for _, trial := range s.Trials {
		switch trial.Outcome {
		case Suspect:
			suspects = append(suspects, trial)
		case Unconfirmed:
			s.results = append(s.results, s.unconfirmedResult(trial, nil))
		}
	}
	err = s.runAll(ctx, suspects, s.untriedPlans(chosen))
	return s.results, err
}

// recordLifecycle runs the lifecycle with no fault, several times over.
func (s *Search) recordLifecycle(ctx context.Context) error {
	s.Progress("recording a fault-free lifecycle")
	results, err := s.RunTogether(ctx, slices.Repeat([]chaos.Scenario{recording(s.Lifecycle.base)}, faultFreeRuns)...)
	if err != nil {
		return err
	}
	s.results = append(s.results, results...)
	var records []*timeline.Timeline
	for _, result := range results {
		if result.Verdict != framework.Pass {
			return fmt.Errorf("with no fault the verdict is %s, so there is nothing to compare with: %s",
				result.Verdict, result.Reason)
		}
		record, err := s.readRecord(result)
		if err != nil {
			return err
		}
		records = append(records, record)
		s.passSeconds = append(s.passSeconds, result.Seconds)
	}
	s.Lifecycle = Common(s.Lifecycle.base, records...)
	s.Progress(fmt.Sprintf("%d writes and cloud calls make %d points", s.Lifecycle.Observed, len(s.Lifecycle.Points)))
	return s.save(s.Dir)
}

func (s *Search) readRecord(result framework.Result) (*timeline.Timeline, error) {
	return timeline.ReadFile(filepath.Join(s.Dir, result.Folder, timeline.File))
}

// untriedPlans returns the plans that have no trial yet, in the order in which to try them.
func (s *Search) untriedPlans(chosen Lifecycle) []Plan {
	tried := sets.New[string]()
	for _, trial := range s.Trials {
		tried.Insert(trial.Plan.String())
	}
	plans := append(chosen.Singles(s.Seed), chosen.Combinations(s.Seed, maxCombinations)...)
	return slices.DeleteFunc(plans, func(p Plan) bool { return tried.Has(p.String()) })
}

// runAll starts with the suspects of an earlier exploration, and goes on to the plans for as long as there is time.
func (s *Search) runAll(ctx context.Context, suspects []Trial, plans []Plan) error {
	running, ctx := errgroup.WithContext(ctx)
	slots := semaphore.NewWeighted(int64(s.Parallel))

	for _, suspect := range suspects {
		// A suspect gets its turn even after the budget has ended. Otherwise the report would leave it out.
		if err := slots.Acquire(context.WithoutCancel(ctx), 1); err != nil {
			return errors.Join(err, running.Wait())
		}
		running.Go(func() error {
			defer slots.Release(1)
			return s.confirm(ctx, suspect.Plan, suspect.Violation, nil)
		})
	}

	for len(plans) > 0 {
		var batch []Plan
		batch, plans = s.nextBatch(plans)
		weight := int64(1)
		if batch[0].disturbsManager() {
			// Such a batch has the management cluster to itself.
			weight = int64(s.Parallel)
		}
		acquired := slots.Acquire(ctx, weight) == nil
		if !acquired || !s.hasTimeForAnother(ctx) {
			break
		}
		running.Go(func() error {
			defer slots.Release(weight)
			return s.try(ctx, batch)
		})
	}
	return running.Wait()
}

// nextBatch takes the first plan and, if it disturbs a manager, the next ones that can share that.
func (s *Search) nextBatch(plans []Plan) (batch, rest []Plan) {
	first := plans[0]
	if !first.disturbsManager() {
		return plans[:1], plans[1:]
	}
	for _, plan := range plans {
		if len(batch) < s.Parallel && canShareBatch(first, plan) {
			batch = append(batch, plan)
		} else {
			rest = append(rest, plan)
		}
	}
	return batch, rest
}

// canShareBatch reports whether two plans may run in one batch. Single faults and combinations are kept apart.
func canShareBatch(a, b Plan) bool {
	if !b.disturbsManager() || a[0].By != b[0].By {
		return false
	}
	if a.kills() != b.kills() {
		return false // A kill would end a stale watch.
	}
	return a.isSingle() == b.isSingle()
}

// hasTimeForAnother reports whether a plan that starts now would end in time, going by the median of recent passes.
func (s *Search) hasTimeForAnother(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	deadline, limited := ctx.Deadline()
	if !limited || len(s.passSeconds) == 0 {
		return true
	}
	recent := s.passSeconds[max(0, len(s.passSeconds)-s.Parallel):]
	median := slices.Sorted(slices.Values(recent))[len(recent)/2]
	return time.Until(deadline).Seconds() > median
}
