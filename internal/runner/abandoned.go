package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/capsize-e2e/capsize/chaos"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// CleanUpAfter undoes the faults and removes the clusters that a journal holds, whichever process made them.
func (e *Env) CleanUpAfter(
	ctx context.Context, provider *Provider, workload *journal.Workload, force bool, progress func(string),
) Cleanup {
	entries := workload.Entries()
	r, observing, stop := e.begin(ctx, Job{
		Provider:     provider.forCleanUp(entries),
		Token:        entries.Token,
		Namespace:    entries.Namespace,
		ClusterNames: entries.Clusters,
		Journal:      workload,
		MayForce:     force,
		Progress:     progress,
	})
	defer stop()
	if err := r.checkOwnNamespace(ctx); err != nil {
		return Cleanup{Notes: []string{err.Error()}}
	}
	if err := r.observe(ctx, observing); err != nil {
		return Cleanup{Notes: []string{err.Error()}}
	}
	r.outside = entries.Outside
	r.claimed = entries.Claimed
	r.emptyIn = e // If there is one.
	notes := r.restoreInjections(entries.Faults)
	cleanup := r.cleanUp(ctx)
	cleanup.Notes = append(notes, cleanup.Notes...)
	return cleanup
}

// forCleanUp returns a copy that waits as long as the first run would have. It needs the inventory only to
// learn whether a claim may be released.
func (p *Provider) forCleanUp(entries journal.WorkloadEntries) *Provider {
	copied := *p
	if len(entries.Claimed) == 0 {
		copied.Inventory = nil
	}
	copied.Intervals = maps.Clone(p.Intervals)
	copied.Intervals["default/"+e2econfig.WaitDeleteCluster] = []string{entries.Bound.String()}
	return &copied
}

// checkOwnNamespace refuses a namespace that someone else has since made under the same name.
func (r *run) checkOwnNamespace(ctx context.Context) error {
	var namespace corev1.Namespace
	if err := r.Client.Get(ctx, client.ObjectKey{Name: r.Namespace}, &namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	if namespace.Labels[kube.OwnedLabel] == "" {
		return errors.New("the namespace " + r.Namespace + " is not marked as Capsize's, so it is left alone")
	}
	return nil
}

// restoreInjections makes the journal's faults again, so that they can be undone.
func (r *run) restoreInjections(entries []journal.Fault) (notes []string) {
	for _, entry := range entries {
		step := chaos.Step{Inject: entry.Name, With: entry.Params}
		definition := r.Provider.Catalog.Of(step)
		if definition.Name == "" || r.Provider.Catalog.Lacks(step) != "" {
			notes = append(notes, fmt.Sprintf("the fault %s %v is not in the profile, so only its author can undo it",
				entry.Name, entry.Params))
			r.notUndone = append(r.notUndone, entry)
			continue
		}
		in := &injection{Definition: definition, params: entry.Params, fault: definition.New(entry.Params)}
		r.injections = append(r.injections, in)
	}
	return notes
}
