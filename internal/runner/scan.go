package runner

import (
	"context"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// awaitNoLeak scans for what the clusters left or, with chaos.Namespace, for what outlived their namespace too.
func (r *run) awaitNoLeak(ctx context.Context, of chaos.Role) (clean bool, err error) {
	return r.lookUntilClean(ctx, timeline.Window{Invariant: chaos.NoLeak, Of: of}, func() error {
		site := r.sites.current()
		snapshot, err := r.snapshot(ctx, site)
		if err != nil {
			return err
		}
		leftovers := r.markPlatforms(r.leftoversIn(snapshot), snapshot)
		if r.Holds(namespaceGone) {
			r.markControllers(leftovers)
		}
		r.recorder.Record(timeline.Event{Scan: &timeline.Scan{Leftovers: leftovers}})
		if !r.satisfied(timeline.Window{Invariant: chaos.NoLeak, Of: of}) {
			r.createEmptyNamespace(ctx, leftovers)
		}
		if r.bystanderScanned && site != r.Env {
			snapshot, err = r.snapshot(ctx, r.Env) // The bystander has not moved.
		}
		if err != nil {
			return err
		}
		if r.bystanderScanned {
			r.recordBystanderScan(snapshot)
		}
		r.SampleInventory(ctx)
		return nil
	})
}

// markControllers tells what controllers made while the hooks ran from what the hooks made.
func (r *run) markControllers(leftovers []timeline.Leftover) {
	var watched leakscan.Snapshot
	for _, part := range r.partsOfClusters(r.Namespace) {
		if o := r.object(part.UID); o != nil {
			watched = append(watched, o)
		}
	}
	controllers := watched.Controllers()
	for i, leftover := range leftovers {
		leftovers[i].ByControllers = leftover.WrittenOnlyBy(func(manager string) bool { return controllers[manager] })
	}
}

// lookUntilClean gives the garbage collector and the cloud time to catch up, and records the window.
// Nobody watches the places that it looks in, so it looks again and again.
func (r *run) lookUntilClean(ctx context.Context, w timeline.Window, look func() error) (clean bool, err error) {
	w.From = r.recorder.Now()
	w.Bound = r.Bound(e2econfig.WaitNoLeak)
	for delay := time.Second; ; delay *= 2 {
		if err := look(); err != nil {
			return false, err
		}
		clean = r.satisfied(w)
		if clean || !r.hasTimeLeft(ctx, &w) {
			r.recorder.Record(timeline.Event{Window: &w})
			return clean, nil
		}
		if err := letPass(ctx, min(delay, w.Deadline()-r.recorder.Now())); err != nil {
			return false, err
		}
	}
}

func (r *run) hasTimeLeft(ctx context.Context, w *timeline.Window) bool {
	return r.recorder.Now() < w.Deadline() || r.extend(ctx, w)
}

// leftoversIn takes any further addresses that the clusters have been given.
func (r *run) leftoversIn(snapshot leakscan.Snapshot, addresses ...string) []timeline.Leftover {
	snapshot = snapshot.WrittenSince(r.baseline.versions)
	marks := r.marks(r.Namespace, r.Token)
	marks.Addresses = append(marks.Addresses, addresses...)
	if r.adopted {
		// Nothing says which of its addresses were written somewhere before it was made.
		marks.Addresses = nil
		snapshot = snapshot.WithoutOtherClusters(r.Token)
	}
	return snapshot.Leftovers(marks.Exclusive(r.baseline.words, snapshot), r.Namespace)
}

// marks returns all that the watches have shown of a namespace's clusters, by which a provider could know them.
func (r *run) marks(namespace, token string) leakscan.Marks {
	marks := leakscan.Marks{Token: token}
	for _, o := range r.partsOfClusters(namespace) {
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

// partsOfClusters leaves out what is the user's: an object that no cluster takes over, such as a ClusterClass.
func (r *run) partsOfClusters(namespace string) []timeline.Object {
	return timeline.Read(r.recorder, func(s *timeline.State) []timeline.Object {
		var parts []timeline.Object
		for _, o := range s.Objects {
			wentWithCluster := o.Gone && !r.adopted
			isPart := o.Cluster != "" || wentWithCluster
			if isPart && o.Namespace == namespace {
				parts = append(parts, o.Object)
			}
		}
		return parts
	})
}
