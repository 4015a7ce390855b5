package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Thresholds beyond which a missed bound says more about the machine than the controllers.
const (
	stallLag     = time.Second // a read this late counts as a stall
	stalledShare = 0.2         // of the window
	busyPressure = 0.6
	maxRunnable  = 8.0 // for each core
)

// weighStarvation returns a fatal problem if starvation could explain a violation, unless another
// has nothing to do with time and is no known issue's. That one stands: a retry might not meet it again.
func (j *Judgement) weighStarvation(t *timeline.Timeline, issues []policy.KnownIssue) []timeline.Problem {
	starved := slices.IndexFunc(j.Violations, func(v Violation) bool { return starvation(t, v) != "" })
	if starved < 0 {
		return nil
	}
	v := j.Violations[starved]
	message := fmt.Sprintf("the machine was starved while %s was judged: %s", v.Invariant, starvation(t, v))
	if slices.ContainsFunc(j.Violations, func(v Violation) bool {
		return v.span == nil && !slices.ContainsFunc(issues, func(k policy.KnownIssue) bool {
			return v.matches(k.Violation) || slices.ContainsFunc(k.Consequences, v.matches)
		})
	}) {
		j.Violations = slices.DeleteFunc(j.Violations, func(v Violation) bool { return starvation(t, v) != "" })
		j.Notes = append(j.Notes, message)
		return nil
	}
	j.Starved = true
	return []timeline.Problem{{Fatal: true, Message: message}}
}

// starvation says why a violation is not to be trusted, or returns "".
// Busy CPUs alone are no excuse: a teardown that has stopped moving is stuck on any machine.
func starvation(t *timeline.Timeline, v Violation) string {
	w := v.span
	if w == nil {
		return ""
	}
	var stalled, lastProgress time.Duration
	var samples, pressure, runnable float64
	stage := map[string]string{}
	for _, e := range t.Events {
		// A sample covers the time before it, so a stall that spans the deadline arrives after it.
		if e.Load != nil && e.At > w.From && e.At-e.Load.Lag <= w.Deadline() {
			samples, pressure, runnable = samples+1, pressure+e.Load.Pressure, runnable+e.Load.Runnable
			if e.Load.Lag > stallLag {
				stalled += e.Load.Lag
			}
		}
		if o := e.Object; o != nil && o.Namespace == t.Namespace && e.At <= w.Deadline() {
			if now := fmt.Sprint(o.Deleting, o.Gone, o.Provisioned, o.Node, o.Finalizers); now != stage[o.UID] {
				stage[o.UID], lastProgress = now, e.At
			}
		}
	}
	switch {
	case stalled.Seconds() > stalledShare*w.Bound.Seconds():
		return fmt.Sprintf("the API server or the runner stalled for %s of %s", stalled.Round(time.Second), w.Bound.Round(time.Second))
	case samples == 0:
		return ""
	case runnable/samples > maxRunnable:
		return fmt.Sprintf("%.0f threads competed for each core", runnable/samples)
	// Slow progress can explain a missed bound, but not an endpoint that stopped answering.
	case w.Invariant != chaos.Order && pressure/samples > busyPressure && lastProgress > w.From+w.Bound/2:
		return fmt.Sprintf("tasks waited for a CPU %.0f%% of the time, and the cluster was still changing", 100*pressure/samples)
	// Kubernetes empties a namespace with hundreds of requests in turn, and no watched object shows how far it is.
	case v.Invariant == chaos.Terminates && v.Kind == "Namespace" && pressure/samples > busyPressure:
		return fmt.Sprintf("tasks waited for a CPU %.0f%% of the time, and only the namespace was left", 100*pressure/samples)
	}
	return ""
}
