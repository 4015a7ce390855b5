package collect

import (
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// attributeErrors gives each object the last error that was logged about it. The lines are in order.
func (b *builder) attributeErrors(lines []logs.Line) {
	objects := b.objectsByDescription()
	last := map[*timeline.Observed]time.Time{}
	failures := map[*timeline.Observed]int{}
	for _, line := range lines {
		described, failure, isFailure := line.Failure()
		o := objects[described]
		if !isFailure || o == nil || predates(line.At, o) || isConflict(failure) {
			continue
		}
		if o.Error == "" || line.At.After(nextRetryBy(o, last[o])) {
			o.FailingSince = line.At
			failures[o] = 0
		}
		failures[o]++
		o.Error = failure
		last[o] = line.At
	}
	for o, loggedAt := range last {
		if b.isOver(o, loggedAt) {
			o.OldError = o.Error
			o.Error = ""
			continue
		}
		o.Retrying = b.isRetrying(o, failures[o], loggedAt)
	}
}

// isRetrying rests on a back-off's doubling: the next failure comes before the streak is twice as long.
func (b *builder) isRetrying(o *timeline.Observed, failures int, loggedAt time.Time) bool {
	const many, slack = 5, 10 * time.Second
	streak := loggedAt.Sub(o.FailingSince)
	return failures >= many && b.snapshot.Taken.Sub(loggedAt) <= streak+slack
}

// isOver holds for an error that would have been logged again by now.
func (b *builder) isOver(o *timeline.Observed, loggedAt time.Time) bool {
	if loggedAt.IsZero() {
		return false
	}
	return o.WrittenAfter(loggedAt) || b.snapshot.Taken.After(nextRetryBy(o, loggedAt))
}

// nextRetryBy rests on a back-off's never being longer than the failing has lasted, nor than 1000 s.
func nextRetryBy(o *timeline.Observed, failedAt time.Time) time.Time {
	const (
		slack          = time.Minute
		longestBackoff = 1000 * time.Second
	)
	// The start of the failing may have left the log, so the longest that it can have lasted is taken.
	backoff := min(failedAt.Sub(later(o.CreatedAt, o.DeletedAt)), longestBackoff)
	return failedAt.Add(backoff + slack)
}

// isConflict holds for an error that is retried at once, and says nothing.
func isConflict(failure string) bool {
	return strings.Contains(failure, "the object has been modified")
}
