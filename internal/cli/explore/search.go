package explore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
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
	Dir  string
	Seed uint64
	// Parallel is how many plans run at once on each management cluster.
	Parallel int
	// ExtrasRunning is how many more management clusters this run has. They take the batches that disturb a manager.
	ExtrasRunning int
	// BaseRunsAlone says that the scenario which is searched around cannot share a management cluster.
	BaseRunsAlone bool
	// Only, if set, is a glob for the names of the points to try.
	Only  string
	Shard shard.Shard
	// OneAtATime gives each single fault a lifecycle of its own, and SinglesOnly ends the search before combinations.
	OneAtATime, SinglesOnly bool
	// Baseline, if set, is an earlier exploration. The points that it lacks come first.
	Baseline *State
	Progress func(string)

	// mu guards State and the fields below, while plans run.
	mu sync.Mutex
	// results has one for each run that was not cut short.
	results []framework.Result
	// cutShort lists the folders of the runs that the end of the budget interrupted.
	cutShort []string
	// openPacks has the result of each pack that did not hold, by its folder.
	openPacks map[string]framework.Result
	// passSeconds is how long each run that passed took. It tells whether another would end in time.
	passSeconds []float64
	// savedATrial tells this run's work from that of earlier ones.
	savedATrial bool
}

// Explore returns a result for each plan that was judged, and for each earlier failure.
func (s *Search) Explore(ctx context.Context) ([]framework.Result, error) {
	s.openPacks = map[string]framework.Result{}
	s.results = s.Failures()
	if len(s.Lifecycle.Points) == 0 {
		if err := s.recordLifecycle(ctx); err != nil {
			return s.results, err
		}
	}
	chosen, err := s.Lifecycle.only(s.Only)
	if err != nil {
		return s.results, err
	}
	for _, trial := range s.Trials {
		if trial.Outcome == Unconfirmed {
			s.results = append(s.results, s.unconfirmedResult(trial, nil))
		}
	}
	if err := s.restoreFound(); err != nil {
		return s.results, err
	}
	// This count stands if the run is killed.
	s.Pending = len(s.untried(chosen.Singles(s.Seed)))
	searchErr := s.search(ctx, chosen)
	s.Pending = len(s.untried(chosen.Singles(s.Seed)))
	return s.results, errors.Join(searchErr, s.save(s.Dir))
}

// search tries the single faults, and then combinations, for as long as there is time.
func (s *Search) search(ctx context.Context, chosen Lifecycle) error {
	s.addShard(s.Shard)
	if err := s.confirmSuspects(ctx); err != nil {
		return err
	}
	for _, singles := range s.newFirst(s.untried(chosen.Singles(s.Seed))) {
		tasks := tasksAsGiven(singles)
		if !s.OneAtATime {
			tasks = s.packedTasks(singles)
		}
		if err := s.runAll(ctx, tasks); err != nil {
			return err
		}
	}
	if err := s.settlePacks(ctx); err != nil || s.SinglesOnly {
		return err
	}
	return s.runAll(ctx, tasksAsGiven(s.untried(chosen.Combinations(s.Seed, maxCombinations))))
}

// recordLifecycle runs the lifecycle with no fault, several times over.
func (s *Search) recordLifecycle(ctx context.Context) error {
	s.Progress("recording a fault-free lifecycle")
	results := make([]framework.Result, faultFreeRuns)
	var running errgroup.Group
	for i := range results {
		running.Go(func() (err error) {
			results[i], err = s.Run(ctx, recording(s.Lifecycle.base))
			return err
		})
	}
	if err := running.Wait(); err != nil {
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

// untried returns those of some plans that are this shard's, and have no trial yet.
func (s *Search) untried(plans []Plan) []Plan {
	trials := s.trialsByName()
	return slices.DeleteFunc(plans, func(p Plan) bool {
		trial, tried := trials[p.String()]
		if s.OneAtATime && trial.Packed && p.isSingle() {
			tried = false
		}
		return tried || !p.isIn(s.Shard)
	})
}

// newFirst returns the single faults at points that the baseline lacks, and then the others.
func (s *Search) newFirst(singles []Plan) [][]Plan {
	if s.Baseline == nil {
		return [][]Plan{singles}
	}
	var atNew, atOld []Plan
	for _, single := range singles {
		if s.Baseline.Lifecycle.lacks(single[0].Point) {
			atNew = append(atNew, single)
		} else {
			atOld = append(atOld, single)
		}
	}
	s.Progress(fmt.Sprintf("%d single faults are at points that the baseline lacks", len(atNew)))
	return [][]Plan{atNew, atOld}
}
