package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// awaitNoLeak searches for what the clusters left, or for what outlived their namespace too.
func (r *run) awaitNoLeak(ctx context.Context, of chaos.Role) (clean bool, err error) {
	return r.search(ctx, timeline.Window{Invariant: chaos.NoLeak, Of: of}, func() error {
		snapshot, err := r.sweepWithin(ctx)
		if err != nil {
			return err
		}
		r.recorder.Record(timeline.Event{Scan: &timeline.Scan{Leftovers: r.tracesIn(snapshot)}})
		r.noteBystandersHoldings(snapshot)
		r.SampleInventory(ctx)
		return nil
	})
}

// search gives the garbage collector and the cloud time to catch up. Nobody watches the places that it looks in, so it is repeated.
func (r *run) search(ctx context.Context, w timeline.Window, look func() error) (clean bool, err error) {
	w.From, w.Bound = r.recorder.Now(), r.Bound(e2econfig.WaitNoLeak)
	for wait := time.Second; ; wait *= 2 {
		if err := look(); err != nil {
			return false, err
		}
		clean = timeline.Read(r.recorder, func(s *timeline.State) bool { return check.Satisfied(s, w) })
		if clean || r.recorder.Now() >= w.Deadline() && !r.extend(ctx, &w) {
			r.recorder.Record(timeline.Event{Window: &w})
			return clean, nil
		}
		if err := pause(ctx, min(wait, w.Deadline()-r.recorder.Now())); err != nil {
			return false, err
		}
	}
}

// pause lets time pass, where what is awaited is that nothing happens.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *run) sweepWithin(ctx context.Context) (leakscan.Snapshot, error) {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	snapshot, err := r.Scan(ctx)
	if err != nil {
		return nil, fmt.Errorf("searching for leftovers: %w", err)
	}
	return snapshot, nil
}

func (r *run) traces(ctx context.Context) ([]timeline.Leftover, error) {
	snapshot, err := r.sweepWithin(ctx)
	return r.tracesIn(snapshot), err
}

func (r *run) tracesIn(snapshot leakscan.Snapshot) []timeline.Leftover {
	marks := r.marks(r.Namespace, r.Token)
	if r.adopted {
		// Nothing says which of its addresses were written somewhere before it was made.
		marks.Addresses = nil
		snapshot = snapshot.WithoutOtherClusters(r.Token)
	}
	return snapshot.Leftovers(marks.Exclusive(r.Baseline, snapshot), r.Namespace)
}

// marks returns all that the watches have shown of a namespace's clusters, by which a provider could know them.
func (r *run) marks(namespace, token string) leakscan.Marks {
	marks := leakscan.Marks{Token: token}
	objects := timeline.Read(r.recorder, func(s *timeline.State) (objects []timeline.Object) {
		for _, o := range s.Objects {
			// An object of the template that no cluster takes over, such as a ClusterClass, is the user's.
			if o.Namespace == namespace && (o.Cluster != "" || o.Gone && !r.adopted) {
				objects = append(objects, o.Object)
			}
		}
		return objects
	})
	for _, o := range objects {
		marks.UIDs = append(marks.UIDs, o.UID)
		marks.Addresses = append(marks.Addresses, leakscan.AddressesOf(r.object(o.UID))...)
		if o.Endpoint != "" {
			marks.Addresses = append(marks.Addresses, o.Endpoint)
		}
	}
	slices.Sort(marks.Addresses)
	marks.Addresses = slices.Compact(marks.Addresses)
	return marks
}
