package steps

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/expression"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// rereadAfter is the pause before a target that could not be read is tried again.
	rereadAfter = time.Second / 2
	// describeEvery keeps a field that never stops changing from filling the record.
	describeEvery = time.Second
	// askEvery is how often a server is asked whether it still answers, and answerLimit how long it has to do so.
	askEvery    = 5 * time.Second
	answerLimit = 10 * time.Second
)

// An evaluation records the values of one step's expression.
type evaluation struct {
	runner     Runner
	expression *expression.Expression

	mu sync.Mutex
	// latest is nil once it is in the record.
	latest   *timeline.Value
	recorded timeline.Value
	began    bool
}

// evaluate records an expression's value, and each change in it, until it is stopped. It reads its target anew,
// and not from the record's watches, so that nothing from before the step can satisfy it.
func evaluate(ctx context.Context, r Runner, step chaos.Step, target chaos.Role) (stop func(), err error) {
	compiled, err := expression.Compile(step.That)
	if err != nil {
		return nil, err
	}
	e := &evaluation{runner: r, expression: compiled}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { e.follow(ctx, step, target) })
	running.Go(func() {
		for pause(ctx, describeEvery) {
			e.recordLatest()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}, nil
}

func (e *evaluation) follow(ctx context.Context, step chaos.Step, target chaos.Role) {
	for ctx.Err() == nil {
		// A move takes the target to another cluster, where it is found anew.
		here, cancel := e.runner.UntilMoved(ctx)
		wasRead := false
		query, err := e.runner.Find(here, step, target)
		var asking sync.WaitGroup
		if err == nil {
			asking.Go(func() {
				e.awaitFreeze(here, query)
				cancel()
			})
			err = query.Follow(here, func(objects []*unstructured.Unstructured) {
				wasRead = true
				e.set(e.valueOf(objects))
			})
		}
		cancel()
		asking.Wait()
		// A watch that breaks is opened again at once, so that hardly anything can be missed.
		if err != nil && !wasRead && ctx.Err() == nil {
			e.set(timeline.Value{Unseen: err.Error()})
			pause(ctx, rereadAfter)
		}
	}
}

// awaitFreeze returns if the server stops answering while the expression is false. Its watch would only fall silent,
// and the last value would then be blamed on the cluster.
func (e *evaluation) awaitFreeze(ctx context.Context, query kube.Query) {
	for pause(ctx, askEvery) {
		if !timeline.Read(e.runner.Recorder(), func(s *timeline.State) bool { return s.Value.Refuted() }) {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, answerLimit)
		_, err := query.List(asking)
		cancel()
		if err != nil && ctx.Err() == nil {
			e.set(timeline.Value{Unseen: err.Error()})
			return
		}
	}
}

func (e *evaluation) valueOf(objects []*unstructured.Unstructured) timeline.Value {
	isTrue, err := e.expression.Eval(objects)
	value := timeline.Value{
		True:    isTrue,
		Vacuous: isTrue && len(objects) == 0 && e.expression.NeedsObjects(),
		Saw:     e.expression.Describe(e.runner.Concealed(objects)),
	}
	if err != nil {
		value.Error = err.Error()
	}
	return value
}

// set records a value at once, unless only its description is new.
func (e *evaluation) set(value timeline.Value) {
	e.mu.Lock()
	e.latest = &value
	undescribed := value
	undescribed.Saw = e.recorded.Saw
	isNews := !e.began || undescribed != e.recorded
	e.mu.Unlock()
	if isNews {
		e.recordLatest()
	}
}

func (e *evaluation) recordLatest() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.latest == nil || (e.began && *e.latest == e.recorded) {
		return
	}
	e.began = true
	e.recorded = *e.latest
	e.runner.Recorder().Record(timeline.Event{Value: e.latest})
	e.latest = nil
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// stillReadable tells a target that did not change from a server that has stopped answering, which a watch cannot.
func stillReadable(ctx context.Context, r Runner, step chaos.Step) error {
	if !timeline.Read(r.Recorder(), func(s *timeline.State) bool { return s.Value.Shown() }) {
		return nil // The record says what went wrong.
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	query, err := r.Find(ctx, step, step.Of)
	if err == nil {
		_, err = query.List(ctx)
	}
	if err != nil {
		return fmt.Errorf("its target could not be read at the end, so a change may have gone unseen: %w", err)
	}
	return nil
}
