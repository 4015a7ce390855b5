package runner

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var _ faults.Access = (*run)(nil)

func (r *run) Recorder() *timeline.Recorder { return r.recorder }

func (r *run) needsProxy() bool { return steps.Summary(r.Provider.Catalog, r.Scenario).NeedsProxy }

func (r *run) Clusters() []types.NamespacedName {
	var names []types.NamespacedName
	for _, name := range r.ClusterNames {
		names = append(names, types.NamespacedName{Namespace: r.Namespace, Name: name})
	}
	return names
}

func (r *run) Management() client.Client { return r.Client }

func (r *run) Workload(ctx context.Context) (client.Client, error) {
	return r.workloadClient(ctx, r.ClusterNames[0])
}

func (r *run) workloadClient(ctx context.Context, cluster string) (client.Client, error) {
	config, err := r.workloadConfig(ctx, r.Namespace, cluster)
	if err != nil {
		return nil, err
	}
	config.ContentType = "application/json" // Simulated clusters speak no protobuf.
	workload, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", cluster, err)
	}
	return workload, nil
}

func (r *run) Objects(role chaos.Role) []*unstructured.Unstructured {
	if role == chaos.Manifest && !r.Holds(chaos.Trigger{Role: chaos.Manifest, State: chaos.Exists}) {
		return r.manifest
	}
	var objects []*unstructured.Unstructured
	for _, uid := range r.uids(role, func(o *timeline.Tracked) bool { return !o.Gone }) {
		objects = append(objects, r.object(uid))
	}
	if role == chaos.Manifest {
		// In the template's order, as kubectl delete -f would take them.
		position := func(o *unstructured.Unstructured) int {
			return slices.IndexFunc(r.manifest, func(m *unstructured.Unstructured) bool { return m.GetUID() == o.GetUID() })
		}
		slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int { return position(a) - position(b) })
	}
	return objects
}

func (r *run) Unharmed(role chaos.Role) (objects []*unstructured.Unstructured) {
	for _, uid := range r.uids(role, func(o *timeline.Tracked) bool { return !o.Leaving() && o.Struck == 0 }) {
		objects = append(objects, r.object(uid))
	}
	return objects
}

func (r *run) EndpointAnswers() bool {
	return timeline.Read(r.recorder, func(s *timeline.State) bool {
		probe, probed := s.Probes[r.ClusterNames[0]]
		return probed && probe.Error == ""
	})
}

func (r *run) Injection() int { return r.injected }

// object returns a copy of an object that the recorder has seen.
func (r *run) object(uid string) *unstructured.Unstructured {
	o, _ := r.objects.Load(uid)
	return o.(*unstructured.Unstructured).DeepCopy()
}

func (r *run) Await(ctx context.Context, done func() bool) error { return r.recorder.Await(ctx, done) }

func (r *run) Holds(t chaos.Trigger) bool {
	return timeline.Read(r.recorder, func(s *timeline.State) bool { return s.Holds(t) })
}

func (r *run) Kubeconfig() string { return r.KubeconfigPath }

func (r *run) SharedEntries(ctx context.Context) ([]string, error) {
	traces, err := r.traces(ctx)
	var keys []string
	for _, t := range traces {
		keys = append(keys, t.Keys...)
	}
	return keys, err
}

func (r *run) InventoryWhenDeleted(machine string) ([]chaos.Resource, bool) {
	o := timeline.Read(r.recorder, func(s *timeline.State) timeline.Tracked {
		if o := s.Resolve(r.Namespace, timeline.Ref{Group: kube.CoreGroup, Kind: "Machine", Name: machine}); o != nil {
			return *o
		}
		return timeline.Tracked{}
	})
	return o.LastResources, o.Leaving()
}
