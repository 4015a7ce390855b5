package check

import (
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Thresholds beyond which a missed bound says more about the machine than the controllers.
const (
	stallLag     = time.Second // a read this late counts as a stall
	stalledShare = 0.2         // of the time
	busyPressure = 0.6
	maxRunnable  = 8.0 // for each core
)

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

// overwhelmed describes a load under which even a healthy server can miss a request's time limit.
// It is "" for any other.
func (l load) overwhelmed() string {
	if l.stalled() || l.crowded() {
		return l.String()
	}
	return ""
}

func (l load) String() string {
	switch {
	case l.stalled():
		stall := min(l.stall, l.length).Round(time.Second)
		return fmt.Sprintf("the API server or the runner stalled for %s of %s", stall, l.length.Round(time.Second))
	case l.crowded():
		return fmt.Sprintf("%.0f threads competed for each core", l.runnable)
	}
	return fmt.Sprintf("tasks waited for a CPU %.0f%% of the time", 100*l.pressure)
}
