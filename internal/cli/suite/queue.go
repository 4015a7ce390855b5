package suite

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/capsize-e2e/capsize/framework"
)

// A queue hands out each case repeat times, to at most parallel goroutines at once.
type queue struct {
	cases            []framework.Case
	repeat, parallel int
	// extraClusters is how many of those may be serial cases, which else wait until all the others have ended.
	extraClusters int
}

// run begins nothing once ctx has ended, so that a long queue ends as soon as a short one.
// It returns the cases that never began, and an error if any run was left out.
func (q queue) run(ctx context.Context, do func(framework.Case) error) (neverBegun []framework.Case, err error) {
	begun := make([]int, len(q.cases))
	// errgroup's limit will not do. Its wait cannot be cancelled, so one more run would begin after an interruption.
	slots := semaphore.NewWeighted(int64(q.parallel))
	var errs, serialErrs []error
	var serial sync.WaitGroup
	if q.extraClusters > 0 {
		extras := semaphore.NewWeighted(int64(q.extraClusters))
		serial.Go(func() { serialErrs = q.runPhase(ctx, q.indexes(true), begun, do, limits{extras, slots}) })
	}
	errs = q.runPhase(ctx, q.indexes(false), begun, do, limits{slots})
	if q.extraClusters == 0 {
		serialErrs = q.runPhase(ctx, q.indexes(true), begun, do, limits{slots})
	}
	serial.Wait()
	errs = append(errs, serialErrs...)

	runs := 0
	for i, count := range begun {
		runs += count
		if count == 0 {
			neverBegun = append(neverBegun, q.cases[i])
		}
	}
	if planned := len(q.cases) * q.repeat; runs != planned {
		errs = append(errs, fmt.Errorf("only %d of %d runs began: %w", runs, planned, context.Cause(ctx)))
	}
	return neverBegun, errors.Join(errs...)
}

// indexes lists the cases that run alone, or the others.
func (q queue) indexes(serial bool) []int {
	var indexes []int
	for i, c := range q.cases {
		if RunsAlone(c) == serial {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// runPhase goes round some of the cases repeat times, and waits for them. It counts each one's runs in begun.
func (q queue) runPhase(
	ctx context.Context, indexes, begun []int, do func(framework.Case) error, room limits,
) []error {
	var (
		running sync.WaitGroup
		mu      sync.Mutex
		errs    []error
	)
	for i := range repeated(indexes, q.repeat) {
		if !room.acquire(ctx) {
			break
		}
		begun[i]++
		running.Go(func() {
			defer room.release()
			err := do(q.cases[i])
			mu.Lock()
			defer mu.Unlock()
			errs = append(errs, err)
		})
	}
	running.Wait()
	return errs
}

// limits are those under each of which a run needs a place.
type limits []*semaphore.Weighted

// acquire reports false once ctx has ended. What it holds by then is of no use to anyone.
func (l limits) acquire(ctx context.Context) bool {
	for _, limit := range l {
		if limit.Acquire(ctx, 1) != nil {
			return false
		}
	}
	return true
}

func (l limits) release() {
	for _, limit := range l {
		limit.Release(1)
	}
}

// repeated is slices.Repeat without the memory, which a large --repeat would exhaust.
func repeated(indexes []int, times int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if len(indexes) == 0 {
			return
		}
		for range times {
			for _, i := range indexes {
				if !yield(i) {
					return
				}
			}
		}
	}
}
