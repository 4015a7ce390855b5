package diagnose

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

func isTrue(o *object, conditionType string) bool { return o.Condition(conditionType).Status == "True" }
func isFalse(o *object, conditionType string) bool {
	return o.Condition(conditionType).Status == "False"
}

// firstAbnormal returns the first of some conditions that an object has and that is not as it should be.
func firstAbnormal(o *object, conditionTypes ...string) (timeline.Condition, bool) {
	for _, conditionType := range conditionTypes {
		if condition := o.Condition(conditionType); condition.Type != "" && condition.Abnormal() {
			return condition, true
		}
	}
	return timeline.Condition{}, false
}

// abnormalCondition returns the condition that says most about what is wrong with an object, if any does.
func abnormalCondition(o *object) timeline.Condition {
	condition, _ := firstAbnormal(o, "Deleting", "Ready", "Available")
	return condition
}

// lastTransition returns the latest of some conditions' transitions.
func lastTransition(o *object, conditionTypes ...string) time.Time {
	var last time.Time
	for _, conditionType := range conditionTypes {
		last = latest(last, o.Transitions[conditionType])
	}
	return last
}

// lastChange returns when an object was made or, since then, any of its conditions changed.
func lastChange(o *object) time.Time {
	return latest(append(slices.Collect(maps.Values(o.Transitions)), o.CreatedAt)...)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// currentError leaves out an error of a controller that has since finished with the object.
func currentError(o *object) string {
	if o.Deleting && !hasOwnFinalizer(o) {
		return ""
	}
	return o.Error
}

// currentEvent leaves out a warning that the object has moved on from.
func currentEvent(o *object) string {
	if o.WrittenAfter(o.EventAt) || (o.Deleting && !hasOwnFinalizer(o)) {
		return ""
	}
	return o.Event
}

// hasOtherError holds if an object's controller fails, and not for want of an object.
func hasOtherError(o *object) bool {
	return currentError(o) != "" && !strings.Contains(currentError(o), "not found")
}
