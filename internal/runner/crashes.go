package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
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

// recordCrashes records those since the scenario began, and says which are its own.
func (r *run) recordCrashes(ctx context.Context) error {
	listing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	started := timeline.Read(r.recorder, func(s *timeline.State) time.Time { return s.Started })
	all, err := r.Crashes(listing, started)
	switch {
	case errors.Is(err, crashes.ErrUnseen):
		r.recorder.Record(timeline.Event{Unseen: "crashes: " + err.Error()})
	case err != nil:
		r.recordProblem(ctx, fmt.Errorf("looking for crashes: %w", err))
	}
	for _, crash := range all {
		crash.Ours = r.caused(crash)
		r.recorder.Record(timeline.Event{Crash: &crash})
	}
	return context.Cause(ctx)
}

// caused reports whether a crash is this scenario's doing. Managers are shared, so most often nobody can tell.
func (r *run) caused(crash timeline.Crash) bool {
	if !r.Provider.Uses(crash.Component) {
		return false
	}
	// The entry of a recovered panic says what was being reconciled. The end of a log can name anything.
	recovered := crash.Exit == ""
	if recovered && strings.Contains(crash.Log, r.Token) {
		return true
	}
	// On someone else's management cluster, a panic may be about someone else's cluster.
	if recovered && r.Host == nil {
		return false
	}
	return !r.adopted && !r.othersRan.Load()
}

// noticeOtherScenario learns of other scenarios by their namespaces, whichever process runs them.
func (r *run) noticeOtherScenario(_, namespace *unstructured.Unstructured) {
	name := namespace.GetName()
	if name == r.Namespace || strings.HasPrefix(name, BystanderPrefix) || strings.HasPrefix(name, emptyPrefix) {
		return
	}
	if namespace.GetDeletionTimestamp() == nil {
		r.othersRan.Store(true)
	}
}
