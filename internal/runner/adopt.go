package runner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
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
		// Before any condition that could quote one of them is recorded.
		secrets, err := r.secretsIn(ctx, r.Namespace)
		if err != nil {
			return err
		}
		r.redactor.Add(secrets...)
		if err := r.observe(ctx, observing); err != nil {
			return err
		}
		if err := r.adopt(ctx); err != nil {
			return err
		}
		if err := r.tearDown(ctx); err != nil {
			return err
		}
		return r.recordCrashes(ctx)
	})
}

// adopt records as the template's those objects that were applied by whoever applied the Cluster.
func (r *run) adopt(ctx context.Context) error {
	clusters := r.Objects(chaos.Cluster)
	if len(clusters) == 0 {
		return fmt.Errorf("there is no Cluster %s/%s", r.Namespace, r.Token)
	}
	snapshot, err := r.Scan(ctx)
	if err != nil {
		return fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	authors := appliers(clusters[0], snapshot)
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
	if r.Holds(clusterReady) {
		r.SampleInventory(ctx)
		r.Act(timeline.Action{Verb: timeline.Saw, Subject: clusterReady.String()})
	}
	return nil
}

// appliers names the field managers that say what a Cluster is made of, and that are no controllers: those write statuses.
func appliers(cluster *unstructured.Unstructured, all leakscan.Snapshot) (names []string) {
	controllers := map[string]bool{"capi-topology": true}
	for _, o := range all {
		for _, f := range o.GetManagedFields() {
			controllers[f.Manager] = controllers[f.Manager] || f.Subresource == "status"
		}
	}
	for _, f := range cluster.GetManagedFields() {
		if f.FieldsV1 != nil && definition.Match(f.FieldsV1.GetRawBytes()) && !controllers[f.Manager] {
			names = append(names, f.Manager)
		}
	}
	return names
}

var definition = regexp.MustCompile(`"f:(infrastructureRef|controlPlaneRef|topology)"`)
