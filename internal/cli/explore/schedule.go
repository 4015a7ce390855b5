package explore

import (
	"context"
	"errors"
	"slices"
	"time"
)

// This file decides when each task of the queue starts.

// A room is an amount of space to run in: slots on the first management cluster, and whole extra ones.
type room struct{ slots, extras int }

func (r room) plus(other room) room { return room{r.slots + other.slots, r.extras + other.extras} }

func (r room) minus(other room) room { return room{r.slots - other.slots, r.extras - other.extras} }

func (r room) fitsIn(other room) bool { return r.slots <= other.slots && r.extras <= other.extras }

// A batchEnd is what a batch leaves: the room that it held, and the tasks that follow from it.
type batchEnd struct {
	held room
	next []task
	err  error
}

// runAll runs a queue of tasks, and those that follow from them, for as long as there is time.
func (s *Search) runAll(ctx context.Context, queue []task) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ends := make(chan batchEnd)
	all := room{slots: s.Parallel, extras: s.ExtrasRunning}
	free := all
	var errs []error
	for {
		for s.hasTimeForAnother(ctx) {
			first := s.nextToStart(queue, free)
			if first < 0 {
				break
			}
			held := s.roomFor(queue[first])
			free = free.minus(held)
			batch, rest := s.takeBatch(queue, first)
			queue = rest
			go func() {
				next, err := s.try(ctx, batch)
				ends <- batchEnd{held: held, next: next, err: err}
			}()
		}
		if free == all {
			return errors.Join(errs...)
		}
		end := <-ends
		free = free.plus(end.held)
		queue = enqueue(queue, end.next...)
		if end.err != nil {
			errs = append(errs, end.err)
			stop()
		}
	}
}

// nextToStart returns the index of a task that there is room for, or -1.
func (s *Search) nextToStart(queue []task, free room) int {
	if s.ExtrasRunning == 0 && len(queue) > 1 {
		// No task may overtake a batch that waits for the whole management cluster, or that would never be free.
		queue = queue[:1]
	}
	return slices.IndexFunc(queue, func(t task) bool { return s.roomFor(t).fitsIn(free) })
}

// roomFor gives a whole management cluster to a batch that disturbs a manager, and to a base that runs alone.
func (s *Search) roomFor(first task) room {
	switch {
	case !first.plan.disturbsManager() && !s.BaseRunsAlone:
		return room{slots: 1}
	case s.ExtrasRunning > 0:
		return room{extras: 1}
	}
	return room{slots: s.Parallel}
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
