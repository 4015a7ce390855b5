package check

import (
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Thresholds beyond which a missed bound says more about the machine than the controllers.
const (
	stallLag     = time.Second // a read this late counts as a stall
	stalledShare = 0.2         // of the time
	busyPressure = 0.6
	maxRunnable  = 8.0 // for each core
	// maxExtensions is how many more times a starved window is given its bound.
	maxExtensions = 3
)

// Extend gives a window that has run out one more bound, if it was starved and has not had all that it may.
// It says why, or else returns "".
func Extend(t *timeline.Timeline, w *timeline.Window) string {
	why := Starved(t, *w)
	if why == "" || w.More >= maxExtensions*w.Bound {
		return ""
	}
	w.More += w.Bound
	return why
}

// Starved says why the last bound of a window was no fair trial, or returns "".
// Load is no excuse for a cluster that has stopped moving: that is stuck on any machine.
func Starved(t *timeline.Timeline, w timeline.Window) string {
	end := w.Deadline()
	load := loadDuring(t, end-w.Bound, end)
	if w.Invariant == chaos.Settles {
		if onlyHealthWavers(t.Replay(end, nil), w) {
			return load.overwhelmed()
		}
		return ""
	}
	moved := max(lastProgress(t, w), w.From)
	still := loadDuring(t, moved, end)
	switch {
	case load.stalled() && still.length-still.stall < w.Bound:
		return load.overwhelmed()
	case !load.busy():
		return ""
	case end-moved < w.Bound/2:
		return load.String() + ", and the cluster was still changing"
	case onlyNamespaceLeft(t.Replay(end, nil), w):
		// Kubernetes empties a namespace with hundreds of requests in turn, and no watched object shows how far it is.
		return load.String() + ", and only the namespace was left"
	}
	return ""
}

// lastProgress returns when an object last reached a stage that it had not been in, so that flapping is none.
func lastProgress(t *timeline.Timeline, w timeline.Window) (last time.Duration) {
	namespace := t.Namespace
	if w.Bystander {
		namespace = t.Bystander
	}
	reached := map[string]bool{}
	for _, e := range t.Events {
		o := e.Object
		if o == nil || o.Namespace != namespace || e.At > w.Deadline() {
			continue
		}
		stage := fmt.Sprint(o.UID, o.Deleting, o.Gone, o.Provisioned, o.Node, o.Finalizers)
		if !reached[stage] {
			reached[stage], last = true, e.At
		}
	}
	return last
}

func onlyNamespaceLeft(s *timeline.State, w timeline.Window) bool {
	if w.Invariant != chaos.Terminates {
		return false
	}
	blockers := stuck(s, w.UIDs, w.Bound)
	return len(blockers) == 1 && blockers[0].Kind == "Namespace"
}

// A load sums up the samples of a stretch of time.
type load struct {
	length, stall time.Duration
	// pressure and runnable are means.
	pressure, runnable float64
}

func loadDuring(t *timeline.Timeline, from, to time.Duration) load {
	l := load{length: to - from}
	samples := 0.0
	for _, e := range t.Events {
		// A sample covers the time before it, so a stall that spans the end arrives after it.
		if e.Load == nil || e.At <= from || e.At-e.Load.Lag > to {
			continue
		}
		samples++
		l.pressure += e.Load.Pressure
		l.runnable += e.Load.Runnable
		if e.Load.Lag > stallLag {
			l.stall += e.Load.Lag
		}
	}
	l.pressure /= max(samples, 1)
	l.runnable /= max(samples, 1)
	return l
}

func (l load) stalled() bool { return l.stall.Seconds() > stalledShare*l.length.Seconds() }
func (l load) crowded() bool { return l.runnable > maxRunnable }
func (l load) busy() bool    { return l.crowded() || l.pressure > busyPressure }

// overwhelmed describes a load under which even a healthy server can miss a request's time limit, and is "" for any other.
func (l load) overwhelmed() string {
	if l.stalled() || l.crowded() {
		return l.String()
	}
	return ""
}

func (l load) String() string {
	switch {
	case l.stalled():
		return fmt.Sprintf("the API server or the runner stalled for %s of %s", min(l.stall, l.length).Round(time.Second), l.length.Round(time.Second))
	case l.crowded():
		return fmt.Sprintf("%.0f threads competed for each core", l.runnable)
	}
	return fmt.Sprintf("tasks waited for a CPU %.0f%% of the time", 100*l.pressure)
}
