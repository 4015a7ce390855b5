package engine

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func (r *run) takeSteps(ctx context.Context) error {
	for i, step := range r.Scenario.Steps {
		// After a hang only a lift, which is how a workaround is tried, can change anything.
		if r.hung && step.Lift == "" {
			return nil
		}
		r.hung = false
		if err := r.take(ctx, step); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return r.collectProofs(ctx)
}

func (r *run) take(ctx context.Context, step chaos.Step) (err error) {
	if step.When != (chaos.Trigger{}) {
		if err := r.awaitTrigger(ctx, step.When); err != nil {
			return err
		}
	}
	// Asked on both sides of the action, which can itself end a state such as ready.
	late := func() bool { return step.Before != chaos.Trigger{} && r.Holds(step.Before) }
	lateAlready := late()
	switch {
	case step.Create != "":
		err = r.create(ctx)
	case step.Delete != "":
		err = r.delete(ctx, step.Delete, step.Foreground)
	case step.Inject != "":
		err = r.inject(ctx, step)
	case step.Confirm != "":
		err = r.collectProof(ctx, r.injected(step.Confirm))
	case step.Lift != "":
		err = r.liftNamed(ctx, step.Lift)
	case step.Hold != "":
		err = r.hold(ctx, step)
	case step.Expect != "":
		err = r.expect(ctx, step)
	}
	// A kill is over only when the controller is back, by when the cluster may rightly have moved on.
	if err == nil && (lateAlready || step.Inject != faults.KillController && late()) {
		return fmt.Errorf("it came too late: %s", step.Before)
	}
	return err
}

func (r *run) awaitTrigger(ctx context.Context, t chaos.Trigger) error {
	waiting, cancel := r.within(ctx, plan.WaitCluster)
	defer cancel()
	if err := r.awaitSetup(waiting, func(s *timeline.State) bool { return s.Holds(t) }); err != nil {
		return fmt.Errorf("never saw %s: %w%s", t, err, timeline.Read(r.recorder, check.Complaint))
	}
	if t == (chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}) {
		// A ready cluster is the baseline for what follows: its endpoint answers, and its resources are listed.
		if err := r.recorder.Await(waiting, func() bool { return r.Holds(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Ready}) }); err != nil {
			return fmt.Errorf("the ready cluster's endpoint never answered: %w%s", err, timeline.Read(r.recorder, check.Complaint))
		}
		r.sampleInventory(ctx)
		r.dump()
	}
	r.act(timeline.Action{Verb: timeline.Saw, Subject: t.String()})
	return nil
}

func (r *run) create(ctx context.Context) error {
	ctx, cancel := r.within(ctx, plan.WaitCluster)
	defer cancel()
	if err := r.createManifest(ctx); err != nil {
		return err
	}
	var uids []string
	for _, o := range r.manifest {
		uids = append(uids, string(o.GetUID()))
		// Kinds that are not watched are recorded here, so that every later step can see the whole manifest.
		if !r.isWatched(o) {
			r.saw(o, false)
		}
	}
	r.since = r.act(timeline.Action{Verb: timeline.Created, Subject: string(chaos.Manifest), UIDs: uids})
	return r.awaitState(ctx, func(s *timeline.State) bool {
		return !slices.ContainsFunc(uids, func(uid string) bool { return s.ByUID(uid) == nil })
	})
}

func (r *run) delete(ctx context.Context, role chaos.Role, foreground bool) error {
	objects := r.Objects(role)
	if len(objects) == 0 {
		return fmt.Errorf("there is no %s to delete", role)
	}
	propagation := metav1.DeletePropagationBackground
	if foreground {
		propagation = metav1.DeletePropagationForeground
	}
	// Recorded first, so that every consequence comes after it.
	action := timeline.Action{Verb: timeline.Deleted, Subject: string(role), Cascade: foreground || role == chaos.Namespace}
	for _, o := range objects {
		action.UIDs = append(action.UIDs, string(o.GetUID()))
	}
	r.since, r.backoff = r.act(action), 0
	if len(r.deleted) == 0 {
		r.firstDelete = r.since
	}
	ctx, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	for _, o := range objects {
		err := pastWebhooks(ctx, func() error { return r.Client.Delete(ctx, o, client.PropagationPolicy(propagation)) })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
		}
		if r.isWatched(o) {
			r.deleted = append(r.deleted, string(o.GetUID()))
		}
	}
	return nil
}

func (r *run) isWatched(o *unstructured.Unstructured) bool {
	if o.GetKind() == "Namespace" {
		return o.GetName() == r.Namespace
	}
	return o.GetNamespace() == r.Namespace && slices.ContainsFunc(r.Kinds, func(k kube.Kind) bool {
		return watched(k) && k.Qualified() == o.GetKind()+"."+o.GroupVersionKind().Group
	})
}

func (r *run) hold(ctx context.Context, step chaos.Step) error {
	holding, cancel := r.within(ctx, step.Hold)
	defer cancel()
	_ = r.recorder.Await(holding, func() bool { return step.Until != chaos.Trigger{} && r.Holds(step.Until) })
	return context.Cause(ctx)
}
