package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// CatchUp implements steps.Runner. It lists what Cluster API's objects ask for, and waits for the watches to agree.
func (r *run) CatchUp(ctx context.Context) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	site := r.sites.current()
	began := r.recorder.Now()
	listed := map[string]timeline.Object{}
	for _, kind := range site.Kinds {
		if !kind.Provided || !kind.Namespaced {
			continue
		}
		objects, err := kube.ListMetadata(ctx, site.Metadata, kind, r.Namespace)
		if err != nil {
			return fmt.Errorf("listing %s: %w", kind.Resource.Resource, err)
		}
		for _, o := range objects {
			listed[string(o.GetUID())] = timeline.Summarize(o)
		}
	}
	err := r.AwaitState(ctx, func(s *timeline.State) bool { return s.Moving || hasCaughtUp(s, listed, began) })
	if err != nil {
		return fmt.Errorf("waiting for the watches to catch up: %w", err)
	}
	r.recorder.Record(timeline.Event{Action: &timeline.Action{Verb: timeline.CaughtUp}})
	return nil
}

func hasCaughtUp(s *timeline.State, listed map[string]timeline.Object, began time.Duration) bool {
	for uid, now := range listed {
		o := s.ByUID(uid)
		if o == nil {
			return false
		}
		isBehind := now.Deleting || o.Generation < now.Generation
		if isBehind && !o.Leaving() {
			return false
		}
	}
	for _, m := range timeline.Present(s.InRole(chaos.Machine)) {
		_, isListed := listed[m.UID]
		if !isListed && m.Appeared < began {
			return false // It has gone, and the record does not know yet.
		}
	}
	return true
}
