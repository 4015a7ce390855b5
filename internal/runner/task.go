package runner

import (
	"context"
	"sync"
)

// A task is work that goes on beside the steps.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func startTask(ctx context.Context, group *sync.WaitGroup, work func(context.Context)) *task {
	ctx, cancel := context.WithCancel(ctx)
	t := &task{cancel: cancel, done: make(chan struct{})}
	group.Go(func() {
		defer close(t.done)
		defer cancel()
		work(ctx)
	})
	return t
}

// await returns at once for a nil task.
func (t *task) await(ctx context.Context) error {
	if t == nil {
		return nil
	}
	select {
	case <-t.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// stop does nothing for a nil task.
func (t *task) stop() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

// Continue implements steps.Runner.
func (r *run) Continue(rest func(context.Context) error) {
	r.operation.stop()
	r.operation = r.spawn(func(ctx context.Context) {
		if err := rest(ctx); err != nil && ctx.Err() == nil {
			r.recordProblem(ctx, err)
		}
	})
}
