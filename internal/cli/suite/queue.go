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
}

// run begins nothing once ctx has ended, so that a long queue ends as soon as a short one.
// It returns the cases that never began, and an error if any run was left out.
func (q queue) run(ctx context.Context, do func(framework.Case) error) (neverBegun []framework.Case, err error) {
	var mu sync.Mutex
	var errs []error
	slots := semaphore.NewWeighted(int64(q.parallel))
	begun := make([]int, len(q.cases))
	for _, serial := range []bool{false, true} {
		var running sync.WaitGroup
		for i := range q.turns(serial) {
			if slots.Acquire(ctx, 1) != nil {
				break
			}
			begun[i]++
			running.Go(func() {
				defer slots.Release(1)
				err := do(q.cases[i])
				mu.Lock()
				defer mu.Unlock()
				errs = append(errs, err)
			})
		}
		running.Wait()
	}

	runs, cutShort := 0, false
	for i, count := range begun {
		runs += count
		cutShort = cutShort || count < q.repeat
		if count == 0 {
			neverBegun = append(neverBegun, q.cases[i])
		}
	}
	if cutShort {
		errs = append(errs, fmt.Errorf("only %d of %d runs began: %w", runs, len(q.cases)*q.repeat, context.Cause(ctx)))
	}
	return neverBegun, errors.Join(errs...)
}

// turns yields the indexes of the cases that are serial, or of those that are not, repeat times over.
func (q queue) turns(serial bool) iter.Seq[int] {
	var round []int
	for i, c := range q.cases {
		if c.Serial == serial {
			round = append(round, i)
		}
	}
	return func(yield func(int) bool) {
		for n := 0; n < q.repeat && len(round) > 0; n++ {
			for _, i := range round {
				if !yield(i) {
					return
				}
			}
		}
	}
}
