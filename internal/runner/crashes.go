package runner

import (
	"context"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Crashes lists the managers' crashes since a time, oldest first. With an error, it lists those that could be seen.
// The error is crashes.ErrUnseen if the cluster does not show them.
func (e *Env) Crashes(ctx context.Context, since time.Time) ([]timeline.Crash, error) {
	if e.Host != nil {
		return e.Host.Crashes(ctx, since)
	}
	return e.podCrashes.List(ctx, e.Clientset, redact.New(e.credentials...).Text, since)
}
