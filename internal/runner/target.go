package runner

import (
	"cmp"
	"context"
	"net"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// This file is what a fault sees of a run.

var _ faults.Access = (*run)(nil)

func (r *run) Clusters() []types.NamespacedName {
	var names []types.NamespacedName
	for _, name := range r.ClusterNames {
		names = append(names, types.NamespacedName{Namespace: r.Namespace, Name: name})
	}
	return names
}

func (r *run) Management() client.Client { return r.sites.current().Client }

func (r *run) Workload(context.Context) (client.Client, error) {
	return r.workloadClient(r.Namespace, r.ClusterNames[0])
}

func (r *run) Objects(role chaos.Role) []*unstructured.Unstructured {
	if role == chaos.Manifest {
		return r.manifestObjects()
	}
	return r.objectsIn(role, func(o *timeline.Tracked) bool { return !o.Gone })
}

// manifestObjects keeps the template's order, in which kubectl delete -f would take them.
func (r *run) manifestObjects() []*unstructured.Unstructured {
	if !r.Holds(chaos.Trigger{Role: chaos.Manifest, State: chaos.Exists}) {
		return r.manifest
	}
	position := func(o *unstructured.Unstructured) int {
		return slices.IndexFunc(r.manifest, func(m *unstructured.Unstructured) bool { return m.GetUID() == o.GetUID() })
	}
	objects := r.objectsIn(chaos.Manifest, func(o *timeline.Tracked) bool { return !o.Gone })
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int { return position(a) - position(b) })
	return objects
}

func (r *run) Unharmed(role chaos.Role) []*unstructured.Unstructured {
	return r.objectsIn(role, func(o *timeline.Tracked) bool { return !o.Leaving() && o.Struck == 0 })
}

func (r *run) objectsIn(role chaos.Role, keep func(*timeline.Tracked) bool) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, uid := range r.uids(role, keep) {
		objects = append(objects, r.object(uid))
	}
	return objects
}

// object returns a copy of an object that the recorder has seen.
func (r *run) object(uid string) *unstructured.Unstructured {
	o, _ := r.objects.load(uid)
	return o.DeepCopy()
}

func (r *run) Await(ctx context.Context, done func() bool) error { return r.recorder.Await(ctx, done) }

func (r *run) Holds(trigger chaos.Trigger) bool {
	return r.stateIs(func(s *timeline.State) bool { return s.Holds(trigger) })
}

func (r *run) EndpointAnswers() bool {
	return r.stateIs(func(s *timeline.State) bool { return answers(s, r.ClusterNames[0]) })
}

func (r *run) Injection() int { return r.injectionCount }

func (r *run) Kubeconfig() string { return r.sites.current().KubeconfigPath }

func (r *run) Manager(name string) string {
	return cmp.Or(r.Provider.ManagerNamed(name).Component, name)
}

func (r *run) RunsProcesses() bool { return r.Proxied }

func (r *run) HostAPI() *hostapi.Host { return r.Host }

func (r *run) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return r.Env.Dial(ctx, network, address)
}

func (r *run) SharedEntries(ctx context.Context) ([]string, error) {
	snapshot, err := r.snapshot(ctx, r.sites.current())
	var keys []string
	for _, leftover := range r.leftoversIn(snapshot) {
		keys = append(keys, leftover.Keys...)
	}
	return keys, err
}

func (r *run) InventoryWhenDeleted(name string) (resources []chaos.Resource, began bool) {
	began = r.stateIs(func(s *timeline.State) bool {
		machine := s.Resolve(r.Namespace, timeline.Ref{Group: kube.CoreGroup, Kind: "Machine", Name: name})
		if machine == nil {
			return false
		}
		resources = machine.LastResources
		return machine.Leaving()
	})
	return resources, began
}

func (r *run) Intercept(ctx context.Context, rule hostapi.Rule, inForce bool) error {
	return r.Host.Intercept(ctx, r.Namespace, rule, inForce)
}

func (r *run) Wrote(test func(timeline.Write) bool) bool {
	return r.stateIs(func(s *timeline.State) bool { return slices.ContainsFunc(s.Writes, test) })
}
