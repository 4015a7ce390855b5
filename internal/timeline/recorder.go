package timeline

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Recorder builds a timeline from many goroutines. It saves each event as a
// line of JSON at once, so that a killed run keeps its record.
type Recorder struct {
	mu       sync.Mutex
	timeline Timeline
	state    *State
	changed  chan struct{}
	out      *json.Encoder
	hide     func(string) string
	writeErr error
	ended    bool
	readings atomic.Int64
}

// NewRecorder starts the clock. hide takes the credentials out of a text.
func NewRecorder(h Header, out io.Writer, hide func(string) string) *Recorder {
	h.FormatVersion = FormatVersion
	h.Revision = Revision
	h.Started = time.Now()
	r := &Recorder{
		timeline: Timeline{Header: h},
		state:    NewState(h),
		changed:  make(chan struct{}),
		out:      json.NewEncoder(out),
		hide:     hide,
	}
	r.writeErr = r.out.Encode(h)
	return r
}

// Now reads the clock. Each reading adds a nanosecond, so that no two are equal even on a coarse clock.
// The checks replay a record up to a time, and would else take in what the next step did.
func (r *Recorder) Now() time.Duration {
	return time.Since(r.timeline.Started) + time.Duration(r.readings.Add(1))
}

// Record stamps an event and returns its time. An object change that alters nothing
// in the summary is dropped. After the end, events still advance the state, for clean-up.
func (r *Recorder) Record(e Event) time.Duration {
	e.redact(r.hide)
	r.mu.Lock()
	defer r.mu.Unlock()
	e.At = r.Now()
	if e.Object != nil && r.isRepeat(e.Object) {
		return e.At
	}
	if !r.ended {
		r.save(e)
	}
	r.state.Apply(e)
	close(r.changed)
	r.changed = make(chan struct{})
	return e.At
}

// isRepeat holds if only an object's revision is new.
func (r *Recorder) isRepeat(o *Object) bool {
	tracked := r.state.ByUID(o.UID)
	if tracked == nil {
		return false
	}
	last := tracked.Object
	last.Revision = o.Revision
	return reflect.DeepEqual(last, *o)
}

func (r *Recorder) save(e Event) {
	r.ended = e.End
	r.timeline.Events = append(r.timeline.Events, e)
	if r.writeErr == nil {
		r.writeErr = r.out.Encode(e)
	}
}

// Read runs a query on the current state, which must not be kept.
func Read[T any](r *Recorder, query func(*State) T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return query(r.state)
}

// Await blocks until done, which it calls after each event, returns true.
func (r *Recorder) Await(ctx context.Context, done func() bool) error {
	for {
		changed := Read(r, func(*State) chan struct{} { return r.changed })
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// SoFar returns the record as it stands.
func (r *Recorder) SoFar() *Timeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Timeline{Header: r.timeline.Header, Events: slices.Clone(r.timeline.Events)}
}

// End closes the record and returns it, with any error met in saving it.
func (r *Recorder) End() (*Timeline, error) {
	r.Record(Event{End: true})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writeErr != nil {
		return &r.timeline, fmt.Errorf("saving the timeline: %w", r.writeErr)
	}
	return &r.timeline, nil
}
