package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// BystanderPrefix starts the name of every bystander.
const BystanderPrefix = "bystander-"

// noticeCompany learns of other scenarios by their namespaces, whichever process runs them.
func (r *run) noticeCompany(_, namespace *unstructured.Unstructured) {
	name := namespace.GetName()
	if name != r.Namespace && !strings.HasPrefix(name, BystanderPrefix) && namespace.GetDeletionTimestamp() == nil {
		r.accompanied.Store(true)
	}
}

// recordCrashes records those since the scenario began, and says which are its own.
func (r *run) recordCrashes(ctx context.Context) error {
	listing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	all, err := r.Crashes(listing, timeline.Read(r.recorder, func(s *timeline.State) timeline.Header { return s.Header }).Started)
	if errors.Is(err, crashes.ErrUnseen) {
		r.recorder.Record(timeline.Event{Unseen: "crashes: " + err.Error()})
	} else if err != nil {
		r.problem(ctx, fmt.Errorf("looking for crashes: %w", err), false)
	}
	for _, crash := range all {
		// The entry of a recovered panic says what was being reconciled. The end of a log can name anything.
		named := crash.Exit == "" && strings.Contains(crash.Log, r.Token)
		// On someone else's management cluster, a panic may be about someone else's cluster.
		alone := !r.adopted && !r.accompanied.Load() && (crash.Exit != "" || r.Host != nil)
		crash.Ours = r.Provider.Uses(crash.Component) && (named || alone)
		r.recorder.Record(timeline.Event{Crash: &crash})
	}
	return context.Cause(ctx)
}
