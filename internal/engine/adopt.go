package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// TearDown deletes a cluster that the caller made, whose name is the job's token, and records how it goes.
// It touches nothing else, and forces nothing.
func (e *Env) TearDown(ctx context.Context, job Job) Outcome {
	job.Keep = true
	r, observing, stop := e.begin(ctx, job)
	defer stop()
	r.adopted = true
	return r.record(ctx, func() error {
		if err := r.observe(ctx, observing); err != nil {
			return err
		}
		if err := r.adopt(ctx); err != nil {
			return err
		}
		return r.tearDown(ctx)
	})
}

// adopt records as the template's those objects that were applied by whoever applied the Cluster.
func (r *run) adopt(ctx context.Context) error {
	clusters := r.Objects(chaos.Cluster)
	if len(clusters) == 0 {
		return fmt.Errorf("there is no Cluster %s/%s", r.Namespace, r.Token)
	}
	snapshot, err := r.Sweep(ctx)
	if err != nil {
		return fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	authors := appliers(clusters[0])
	applied := timeline.Action{Verb: timeline.Created, Subject: string(chaos.Manifest)}
	for _, o := range snapshot {
		if o.GetKind() == "Cluster" && o.GetUID() != clusters[0].GetUID() && strings.Contains(o.GetName(), r.Token) {
			return fmt.Errorf("leftovers are found by the cluster's name, and the name of %s holds it too", kube.Name(o))
		}
		if (o.GetNamespace() == r.Namespace || strings.Contains(o.GetName(), r.Token)) &&
			slices.ContainsFunc(o.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool { return slices.Contains(authors, f.Manager) }) {
			applied.UIDs = append(applied.UIDs, string(o.GetUID()))
		}
	}
	r.recorder.Record(timeline.Event{Action: &applied})
	if ready := (chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}); r.Holds(ready) {
		return r.awaitTrigger(ctx, ready)
	}
	return nil
}

// appliers names the field managers of a Cluster that are not controllers. Those write its status, or serve its topology.
func appliers(cluster *unstructured.Unstructured) (names []string) {
	fields := cluster.GetManagedFields()
	for _, f := range fields {
		if !strings.HasPrefix(f.Manager, "capi-") && !slices.ContainsFunc(fields, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == f.Manager && other.Subresource != ""
		}) {
			names = append(names, f.Manager)
		}
	}
	return names
}
