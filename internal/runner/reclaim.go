package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// CleanUpAfter undoes the faults and removes the clusters that a claim holds, whichever process made them.
func (e *Env) CleanUpAfter(ctx context.Context, provider *Provider, claim *journal.Workload, force bool, progress func(string)) Cleanup {
	h, patient := claim.Entries(), *provider
	patient.Intervals, patient.Inventory = maps.Clone(provider.Intervals), nil
	patient.Intervals["default/"+e2econfig.WaitDeleteCluster] = []string{h.Bound.String()}
	r, observing, stop := e.begin(ctx, Job{Provider: &patient, Token: h.Token, Namespace: h.Namespace, ClusterNames: h.Clusters, Journal: claim, MayForce: force, Progress: progress})
	defer stop()

	var namespace corev1.Namespace
	err := e.Client.Get(ctx, client.ObjectKey{Name: h.Namespace}, &namespace)
	if err == nil && namespace.Labels[kube.OwnedLabel] == "" {
		err = errors.New("the namespace " + h.Namespace + " is not marked as Capsize's, so it is left alone")
	}
	if err = client.IgnoreNotFound(err); err == nil {
		err = r.observe(ctx, observing)
	}
	if err != nil {
		return Cleanup{Notes: []string{err.Error()}}
	}
	var notes []string
	r.outside = h.Outside
	for _, f := range h.Faults {
		definition, known := provider.Catalog.Definitions[f.Name]
		if _, lacking := provider.Catalog.Lacking[f.Name]; !known || lacking {
			notes = append(notes, fmt.Sprintf("the fault %s %v is not in the profile, so only its author can undo it", f.Name, f.Params))
			r.notUndone = append(r.notUndone, f)
			continue
		}
		r.injections = append(r.injections, &injection{Definition: definition, params: f.Params, fault: definition.New(f.Params)})
	}
	c := r.cleanUp(ctx)
	c.Notes = append(notes, c.Notes...)
	return c
}
