package runner

import (
	"context"
	"sync"
	"time"

	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// reopenGrace is how long an informer may be without a stream. It replaces one that has expired at once,
// and waits at least 0.8 s after one that has failed.
const reopenGrace = time.Second / 2

// A watchMonitor records when an informer cannot see changes. The informer's error handler is not enough:
// after a stream that is cut, refused or throttled, it backs off for up to 30 s and tells nobody.
type watchMonitor struct {
	recorder *timeline.Recorder
	of       string

	mu     sync.Mutex
	broken bool
	// attempts counts the streams that the informer has asked for.
	attempts int
}

// open opens a stream for the informer.
func (m *watchMonitor) open(ctx context.Context, open func() (apiwatch.Interface, error)) (apiwatch.Interface, error) {
	m.mu.Lock()
	m.attempts++
	attempt := m.attempts
	m.mu.Unlock()

	stream, err := open()
	if err != nil {
		m.expectAnother(ctx, attempt, err.Error())
		return nil, err
	}
	m.recordWorking()
	onStop := func() { m.expectAnother(ctx, attempt, "its stream ended") }
	return monitoredStream{Interface: stream, onStop: onStop}, nil
}

// expectAnother records the watch as broken unless a later attempt begins within the grace.
func (m *watchMonitor) expectAnother(ctx context.Context, attempt int, why string) {
	time.AfterFunc(reopenGrace, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.attempts == attempt {
			m.recordBroken(ctx, why)
		}
	})
}

// onError is the informer's error handler.
func (m *watchMonitor) onError(ctx context.Context, _ *cache.Reflector, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recordBroken(ctx, err.Error())
}

// recordBroken needs the lock.
func (m *watchMonitor) recordBroken(ctx context.Context, why string) {
	if m.broken || ctx.Err() != nil {
		return
	}
	m.broken = true
	m.recorder.Record(timeline.Event{Watch: &timeline.Watch{Of: m.of, Error: why}})
}

func (m *watchMonitor) recordWorking() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.broken {
		m.broken = false
		m.recorder.Record(timeline.Event{Watch: &timeline.Watch{Of: m.of}})
	}
}

// A monitoredStream tells of its end. An informer stops each stream that it has finished with.
type monitoredStream struct {
	apiwatch.Interface
	onStop func()
}

func (s monitoredStream) Stop() {
	s.Interface.Stop()
	s.onStop()
}
