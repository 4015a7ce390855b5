package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// checkLiveCluster judges what only a cluster that is still up can show, before the next action disturbs it.
func (r *run) checkLiveCluster(ctx context.Context) error {
	// Actions with no wait between them are meant to come together.
	if timeline.Read(r.recorder, func(s *timeline.State) bool { return s.Acted > s.Waited }) {
		return nil
	}
	if err := r.awaitNodesGone(ctx); err != nil {
		return err
	}
	return r.awaitSettled(ctx, false)
}

// awaitSettled waits for the writes to a cluster at rest to stop: the bystander, or the scenario's own.
func (r *run) awaitSettled(ctx context.Context, bystander bool) error {
	w := timeline.Window{Invariant: chaos.Settles, Bystander: bystander, From: r.recorder.Now(), Bound: r.Bound(e2econfig.WaitSettle)}
	if timeline.Read(r.recorder, func(s *timeline.State) bool { return check.Satisfied(s, w) }) {
		return nil
	}
	return r.AwaitWindow(ctx, w)
}

// awaitNodesGone looks for the Nodes of Machines that have gone, in each cluster whose endpoint answers.
func (r *run) awaitNodesGone(ctx context.Context) error {
	w := timeline.Window{Invariant: chaos.NoLeak, Of: chaos.Machine}
	var lastWent time.Duration
	clusters := timeline.Read(r.recorder, func(s *timeline.State) (clusters []string) {
		for _, m := range check.NodesDue(s) {
			probe, probed := s.Probes[m.Cluster]
			if probed && probe.Error == "" && !slices.Contains(r.nodesSought, m.UID) {
				w.UIDs, clusters = append(w.UIDs, m.UID), append(clusters, m.Cluster)
				lastWent = max(lastWent, m.GoneSince)
			}
		}
		return clusters
	})
	if len(clusters) == 0 {
		return nil
	}
	// A kubelet that still runs registers its Node again.
	if err := pause(ctx, lastWent+r.Bound(e2econfig.WaitLate)-r.recorder.Now()); err != nil {
		return err
	}
	r.nodesSought = append(r.nodesSought, w.UIDs...)
	slices.Sort(clusters)
	_, err := r.search(ctx, w, func() error {
		for _, cluster := range slices.Compact(slices.Clone(clusters)) {
			if err := r.listNodes(ctx, cluster); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		r.problem(ctx, err, false) // The teardown can still be judged.
	}
	return context.Cause(ctx)
}

func (r *run) listNodes(ctx context.Context, cluster string) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitNoLeak)
	defer cancel()
	var nodes corev1.NodeList
	err := kube.Poll(ctx, probeEvery, func(ctx context.Context) error {
		workload, err := r.workloadClient(ctx, cluster)
		if err != nil {
			return err
		}
		return workload.List(ctx, &nodes)
	})
	if err != nil {
		return fmt.Errorf("listing the Nodes of %s: %w", cluster, err)
	}
	listing := timeline.Nodes{Cluster: cluster}
	for _, node := range nodes.Items {
		listing.Names = append(listing.Names, node.Name)
	}
	r.recorder.Record(timeline.Event{Nodes: &listing})
	return nil
}
