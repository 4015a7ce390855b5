package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// checkLiveCluster judges what only a cluster that is still up can show, before the next action disturbs it.
func (r *run) checkLiveCluster(ctx context.Context) error {
	if err := r.watchHandover(ctx); err != nil {
		return err
	}
	// Actions with no wait between them are meant to come together.
	if r.stateIs(func(s *timeline.State) bool { return s.Acted > s.Waited }) {
		return nil
	}
	if err := r.awaitNodesGone(ctx); err != nil {
		return err
	}
	return r.awaitSettled(ctx, timeline.Window{})
}

// watchHandover gives new managers the time to do harm, after a move or a provider's upgrade.
func (r *run) watchHandover(ctx context.Context) error {
	marks := timeline.Read(r.recorder, func(s *timeline.State) timeline.Marks { return s.Marks })
	if marks.HandedOver == r.judgedHandover {
		return nil
	}
	r.judgedHandover = marks.HandedOver
	if marks.Recovered < marks.HandedOver {
		recovery := timeline.Window{
			Invariant: chaos.Recovers,
			Of:        chaos.Cluster,
			From:      r.recorder.Now(),
			Bound:     r.Bound(e2econfig.WaitRecovery),
		}
		if err := r.AwaitWindow(ctx, recovery); err != nil {
			return err
		}
	}
	if err := letPass(ctx, marks.HandedOver+r.Bound(e2econfig.WaitHold)-r.recorder.Now()); err != nil {
		return err
	}
	r.SampleInventory(ctx)
	return nil
}

// awaitSettled waits for the writes to a cluster at rest to stop. The window says only whether that is the bystander.
func (r *run) awaitSettled(ctx context.Context, w timeline.Window) error {
	w.Invariant = chaos.Settles
	w.From = r.recorder.Now()
	w.Bound = r.Bound(e2econfig.WaitSettle)
	if r.satisfied(w) {
		return nil
	}
	return r.AwaitWindow(ctx, w)
}

// awaitNodesGone looks for the Nodes of Machines that have gone, in each cluster whose endpoint answers.
func (r *run) awaitNodesGone(ctx context.Context) error {
	machines := timeline.Read(r.recorder, r.machinesWithNodesDue)
	if len(machines) == 0 {
		return nil
	}
	w := timeline.Window{Invariant: chaos.NoLeak, Of: chaos.Machine}
	clusters := sets.New[string]()
	var lastWent time.Duration
	for _, machine := range machines {
		w.UIDs = append(w.UIDs, machine.UID)
		clusters.Insert(machine.Cluster)
		lastWent = max(lastWent, machine.GoneSince)
	}
	// A kubelet that still runs registers its Node again.
	if err := letPass(ctx, lastWent+r.Bound(e2econfig.WaitLate)-r.recorder.Now()); err != nil {
		return err
	}
	r.nodesSought = append(r.nodesSought, w.UIDs...)
	_, err := r.lookUntilClean(ctx, w, func() error {
		for _, cluster := range sets.List(clusters) {
			if err := r.recordNodes(ctx, cluster); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		r.recordProblem(ctx, err) // The teardown can still be judged.
	}
	return context.Cause(ctx)
}

func (r *run) machinesWithNodesDue(s *timeline.State) []timeline.Tracked {
	var machines []timeline.Tracked
	for _, machine := range check.NodesDue(s) {
		if answers(s, machine.Cluster) && !slices.Contains(r.nodesSought, machine.UID) {
			machines = append(machines, *machine)
		}
	}
	return machines
}

func (r *run) recordNodes(ctx context.Context, cluster string) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitNoLeak)
	defer cancel()
	var nodes corev1.NodeList
	err := kube.Poll(ctx, probeEvery, func(ctx context.Context) error {
		workload, err := r.workloadClient(r.Namespace, cluster)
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
