package check

import (
	"slices"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// evidence is what a violation is explained from.
type evidence struct {
	timeline *timeline.Timeline
	snapshot *timeline.Snapshot
	state    *timeline.State
	// firstOfWindow means that no other violation of the same window has been explained.
	firstOfWindow bool
}

// LastSnapshot returns the latest diagnostic snapshot in a record, or else what its watches last saw.
func LastSnapshot(t *timeline.Timeline) *timeline.Snapshot { return evidenceAtEnd(t).snapshot }

func evidenceAtEnd(t *timeline.Timeline) evidence {
	e := evidence{timeline: t, state: finalState(t)}
	for _, event := range t.Events {
		if event.Snapshot != nil {
			e.snapshot = event.Snapshot
		}
	}
	if e.snapshot == nil {
		e.snapshot = e.state.Snapshot(t.Duration())
	}
	return e
}

// evidenceFor uses the snapshot that was taken when a window was missed or, with no window, the last one.
// A record that has none, or whose objects went just too late, gives what its watches saw.
func evidenceFor(t *timeline.Timeline, w *timeline.Window) evidence {
	if w == nil {
		return evidenceAtEnd(t)
	}
	at := t.Duration()
	if !rulesOf(*w).diagnosedAtEnd {
		at = min(at, w.Deadline())
	}
	e := evidence{timeline: t, state: t.Replay(at, nil), snapshot: snapshotAfter(t, w)}
	if e.snapshot == nil || (MissIsHang(*w) && !showsAny(e.snapshot, w.UIDs)) {
		e.snapshot = e.state.Snapshot(at)
	}
	return e
}

// snapshotAfter returns the first snapshot that was recorded after a window, or nil.
func snapshotAfter(t *timeline.Timeline, w *timeline.Window) *timeline.Snapshot {
	reached := false
	for _, e := range t.Events {
		reached = reached || e.Window == w
		if reached && e.Snapshot != nil {
			return e.Snapshot
		}
	}
	return nil
}

func showsAny(snapshot *timeline.Snapshot, uids []string) bool {
	return slices.ContainsFunc(snapshot.Objects, func(o timeline.Observed) bool { return slices.Contains(uids, o.UID) })
}

// diagnose explains every violation, and keeps with each what was logged about its object.
func (j *Judgement) diagnose(t *timeline.Timeline) {
	if len(j.Violations) == 0 {
		return
	}
	request := diagnose.Request{Kubectl: t.Kubectl}
	diagnosed := map[*timeline.Window]bool{}
	for i, v := range j.Violations {
		e := evidenceFor(t, v.window)
		e.firstOfWindow = !diagnosed[v.window]
		diagnosed[v.window] = true
		j.Violations[i].logged += loggedAbout(e.snapshot, v.Object)
		request.Resources = e.state.OwnResources()
		diagnoseViolation(&request, e, v)
	}
	j.Diagnosis = new(request.Diagnosis())
}

// DiagnoseLeftovers explains what Leftovers found outside any scenario's record.
func DiagnoseLeftovers(found []Violation, leftovers []timeline.Leftover) *diagnosis.Diagnosis {
	var request diagnose.Request
	e := evidence{snapshot: &timeline.Snapshot{}, state: &timeline.State{Leftovers: leftovers}}
	for _, v := range found {
		diagnoseViolation(&request, e, v)
	}
	return new(request.Diagnosis())
}

func loggedAbout(snapshot *timeline.Snapshot, object string) string {
	for _, o := range snapshot.Objects {
		if o.String() == object {
			return o.Error + o.OldError + "\n" + o.Event
		}
	}
	return ""
}

func diagnoseViolation(request *diagnose.Request, e evidence, v Violation) {
	if own := invariantNamed(v.Invariant).diagnose; own != nil {
		own(request, e, v)
		return
	}
	diagnoseAsStated(request, e, v)
}

// diagnoseAsStated gives a violation as its own cause.
func diagnoseAsStated(request *diagnose.Request, e evidence, v Violation) {
	request.Broken(e.snapshot, v.Object, v.Kind, diagnosis.Cause{Reason: v.Reason, Message: v.Message})
}
