package runner

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// changeSpacing keeps a hot loop from filling the record with changes that are all alike.
const changeSpacing = time.Second / 4

// recordEvent records what a watch delivers.
func (r *run) recordEvent(old, now *unstructured.Unstructured) {
	if leakscan.IsDefaultObject(now) {
		return
	}
	gone := old == now
	relisted := !gone && old != nil && old.GetResourceVersion() == now.GetResourceVersion()
	if !relisted {
		r.recordChange(old, now)
	}
	r.recordObject(now, gone)
}

// recordObject records an object's summary, and keeps its whole form for the faults.
func (r *run) recordObject(o *unstructured.Unstructured, gone bool) {
	r.redactor.Add(redact.SecretData(o)...)
	if r.belongsToOtherCluster(o) {
		return
	}
	r.objects.store(string(o.GetUID()), o)
	summary := timeline.Summarize(o)
	summary.Gone = gone
	r.recorder.Record(timeline.Event{Object: &summary})
}

// recordChange records a write to a cluster that is at rest or paused.
func (r *run) recordChange(old, now *unstructured.Unstructured) {
	wanted := r.stateIs(func(s *timeline.State) bool { return s.WantsChanges(now.GetNamespace()) })
	if !wanted || r.belongsToOtherCluster(now) {
		return
	}
	change := timeline.ChangeOf(old, now)
	key := change.UID + strings.Join(change.Fields, " ")
	if last, ok := r.lastChanges.load(key); ok && time.Since(last) < changeSpacing {
		return
	}
	r.lastChanges.store(key, time.Now())
	r.recorder.Record(timeline.Event{Change: &change})
}
