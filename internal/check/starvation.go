package check

import (
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// maxExtensions is how many more times a starved window is given its bound.
const maxExtensions = 3

// Extend gives a window that has run out one more bound, if it was starved and has not had all that it may.
// It says why, or else returns "".
func Extend(t *timeline.Timeline, w *timeline.Window) string {
	why := starved(t, *w)
	if why == "" || w.More >= maxExtensions*w.Bound {
		return ""
	}
	w.More += w.Bound
	return why
}

// starved says why the last bound of a window was no fair trial, or returns "".
// Load is no excuse for a cluster that has stopped moving: that is stuck on any machine.
func starved(t *timeline.Timeline, w timeline.Window) string {
	rules := rulesOf(w)
	if rules.starved != nil {
		return rules.starved(t, w)
	}
	end := w.Deadline()
	if kind := withheldDuring(t, end-w.Bound, end); kind != "" {
		return "another scenario's stale watch held the news of a " + kind
	}
	lastBound := loadDuring(t, end-w.Bound, end)
	moved := max(lastProgress(t, w), w.From)
	sinceMoved := loadDuring(t, moved, end)
	hadFairBound := sinceMoved.length-sinceMoved.stall >= w.Bound
	switch {
	case lastBound.stalled() && !hadFairBound:
		return lastBound.overwhelmed()
	case !lastBound.busy():
		return ""
	case end-moved < w.Bound/2:
		return lastBound.String() + ", and the cluster was still changing"
	case rules.hiddenProgress == nil:
		return ""
	}
	if why := rules.hiddenProgress(t.Replay(end, nil), w); why != "" {
		return lastBound.String() + ", and " + why
	}
	return ""
}

// withheldDuring returns a kind whose news was kept from a manager by a fault that is not this scenario's.
func withheldDuring(t *timeline.Timeline, from, to time.Duration) string {
	for _, e := range t.Events {
		if e.Withheld != "" && from <= e.At && e.At <= to {
			return e.Withheld
		}
	}
	return ""
}

// lastProgress returns when an object last reached a stage that it had not been in, so that flapping is none.
func lastProgress(t *timeline.Timeline, w timeline.Window) time.Duration {
	namespace := t.Namespace
	if w.Bystander {
		namespace = t.Bystander
	}
	var last time.Duration
	reached := map[string]bool{}
	for _, e := range t.Events {
		o := e.Object
		if o == nil || o.Namespace != namespace || e.At > w.Deadline() {
			continue
		}
		stage := fmt.Sprint(o.UID, o.Deleting, o.Gone, o.Provisioned, o.Node, o.Finalizers)
		if !reached[stage] {
			reached[stage] = true
			last = e.At
		}
	}
	return last
}
