package runner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const addOnsEvery = 2 * time.Second

// keepAddingOn creates the provider's workload manifests in a cluster, and in each successor of that name.
// It does so once, and puts back nothing that a scenario deletes.
func (r *run) keepAddingOn(ctx context.Context, namespace, name string) {
	ref := timeline.Ref{Group: kube.CoreGroup, Kind: "Cluster", Name: name}
	var served string
	every(ctx, addOnsEvery, func() {
		waiting := timeline.Read(r.recorder, func(s *timeline.State) string {
			cluster := s.Resolve(namespace, ref)
			if cluster == nil || cluster.Leaving() || cluster.Endpoint == "" {
				return ""
			}
			isBystander := namespace == r.Bystander
			if s.Moving || (isBystander && s.Rest(namespace) != nil) {
				served = cluster.UID
				r.addedOn.store(name, true)
			}
			return cluster.UID
		})
		if waiting == "" || waiting == served {
			return
		}
		if err := r.addOn(ctx, namespace, name); err != nil {
			r.addOnErrors.store(name, err)
			return
		}
		r.addOnErrors.remove(name)
		r.addedOn.store(name, true)
		served = waiting
	})
}

// awaitAddOns keeps a cluster that is ready without its workload manifests from being judged as if it had them.
func (r *run) awaitAddOns(ctx context.Context) error {
	if len(r.Provider.WorkloadManifests) == 0 {
		return nil
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	for _, name := range r.ClusterNames {
		err := r.Await(ctx, func() bool {
			added, _ := r.addedOn.load(name)
			return added
		})
		if err != nil {
			cause, _ := r.addOnErrors.load(name)
			return fmt.Errorf("the workload manifests are not in place in %s: %w", name, cmp.Or(cause, err))
		}
	}
	return nil
}

// addOn goes on from where an earlier try stopped, as one does before a CRD in the manifests is served.
func (r *run) addOn(ctx context.Context, namespace, cluster string) error {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	workload, err := r.workloadClient(namespace, cluster)
	if err != nil {
		return err
	}
	for _, manifests := range r.Provider.WorkloadManifests {
		objects, err := kube.Parse(manifests)
		if err != nil {
			return err
		}
		r.HideSecrets(objects)
		for _, o := range objects {
			if namespaced, _ := workload.IsObjectNamespaced(o); namespaced && o.GetNamespace() == "" {
				o.SetNamespace(metav1.NamespaceDefault)
			}
			if err := workload.Create(ctx, o); client.IgnoreAlreadyExists(err) != nil {
				return fmt.Errorf("creating %s: %w", kube.Name(o), err)
			}
		}
	}
	return nil
}
