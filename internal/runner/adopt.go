package runner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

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
	return r.record(ctx, func() error { return r.playAdopted(ctx, observing) })
}

func (r *run) playAdopted(ctx, observing context.Context) error {
	// This comes before any condition that could quote one of them is recorded.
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
}

// adopt records as the template's those objects that were applied by whoever applied the Cluster.
func (r *run) adopt(ctx context.Context) error {
	clusters := r.Objects(chaos.Cluster)
	if len(clusters) == 0 {
		return fmt.Errorf("there is no Cluster %s/%s", r.Namespace, r.Token)
	}
	cluster := clusters[0]
	snapshot, err := r.snapshot(ctx, r.Env)
	if err != nil {
		return err
	}
	authors := appliers(cluster, snapshot)
	applied := timeline.Action{Verb: timeline.Created, Subject: string(chaos.Manifest)}
	for _, o := range snapshot {
		namedAfterCluster := strings.Contains(o.GetName(), r.Token)
		otherCluster := o.GetKind() == "Cluster" && o.GetUID() != cluster.GetUID()
		if otherCluster && namedAfterCluster {
			return fmt.Errorf("leftovers are found by the cluster's name, and the name of %s holds it too",
				kube.Name(o))
		}
		related := o.GetNamespace() == r.Namespace || namedAfterCluster
		if related && writtenByAny(o, authors) {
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

func writtenByAny(o *unstructured.Unstructured, managers []string) bool {
	for _, entry := range o.GetManagedFields() {
		if slices.Contains(managers, entry.Manager) {
			return true
		}
	}
	return false
}

// definingFields matches, in managedFields, those that say what a Cluster is made of.
var definingFields = regexp.MustCompile(`"f:(infrastructureRef|controlPlaneRef|topology)"`)

// appliers names the field managers that defined a Cluster, and that are no controllers: those write statuses.
func appliers(cluster *unstructured.Unstructured, all leakscan.Snapshot) []string {
	controllers := sets.New("capi-topology")
	for _, o := range all {
		for _, entry := range o.GetManagedFields() {
			if entry.Subresource == "status" {
				controllers.Insert(entry.Manager)
			}
		}
	}
	var names []string
	for _, entry := range cluster.GetManagedFields() {
		defines := entry.FieldsV1 != nil && definingFields.Match(entry.FieldsV1.GetRawBytes())
		if defines && !controllers.Has(entry.Manager) {
			names = append(names, entry.Manager)
		}
	}
	return names
}

// belongsToOtherCluster holds for what shares its namespace with an adopted cluster, and is another's.
func (r *run) belongsToOtherCluster(o *unstructured.Unstructured) bool {
	if !r.adopted {
		return false
	}
	cluster := o.GetLabels()[kube.ClusterNameLabel]
	if qualifiedKind(o) == "Cluster."+kube.CoreGroup {
		cluster = o.GetName()
	}
	return cluster != "" && cluster != r.ClusterNames[0]
}
