package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Claim gives each cluster something of its own. Its fields are those of framework.Claim.
type Claim struct {
	Variables []string
	Make      func(ctx context.Context, cluster types.NamespacedName) (map[string]string, error)
	Release   func(ctx context.Context, cluster types.NamespacedName) error
}

// ClaimedValues maps clusters to the variables that a claim has given them.
type ClaimedValues map[string]map[string]string

func (v ClaimedValues) all() []string {
	var all []string
	for _, variables := range v {
		for _, value := range variables {
			if value != "" {
				all = append(all, value)
			}
		}
	}
	return all
}

// claim makes one for each cluster, in place of any that it had in an earlier namespace.
func (r *run) claim(ctx context.Context) error {
	if r.Provider.Claim == nil {
		return nil
	}
	if err := r.releaseClaims(ctx); err != nil {
		return err
	}
	r.claimedValues = ClaimedValues{}
	for _, cluster := range r.ClusterNames {
		// It is written down first, since one that fails may have been made in part.
		if r.Provider.Claim.Release != nil {
			if err := r.noteClaimed(append(r.claimed, cluster)); err != nil {
				return err
			}
		}
		values, err := r.claimFor(ctx, cluster)
		if err != nil {
			return fmt.Errorf("making the claim for %s: %w", cluster, err)
		}
		r.claimedValues[cluster] = values
	}
	return nil
}

func (r *run) claimFor(ctx context.Context, cluster string) (values map[string]string, err error) {
	ctx, cancel := r.Within(ctx, e2econfig.WaitCluster)
	defer cancel()
	err = catchPanic(func() error {
		values, err = r.Provider.Claim.Make(ctx, types.NamespacedName{Namespace: r.Namespace, Name: cluster})
		return err
	})
	if err != nil {
		return nil, err
	}
	r.redactor.Add(redact.Credentials(values)...)
	for _, name := range r.Provider.Claim.Variables {
		if _, given := values[name]; !given {
			gave := strings.Join(slices.Sorted(maps.Keys(values)), ", ")
			return nil, fmt.Errorf("it gave no value for %s; it gave %s", name, cmp.Or(gave, "none at all"))
		}
	}
	return values, nil
}

// releaseClaims is for when the clusters have gone. A claim that it fails to release stays in the journal.
func (r *run) releaseClaims(ctx context.Context) error {
	if len(r.claimed) == 0 {
		return nil
	}
	if r.Provider.Claim == nil {
		return fmt.Errorf("the claim for %s is not in the profile, so only its author can release it",
			strings.Join(r.claimed, ", "))
	}
	var kept []string
	var errs []error
	for _, cluster := range r.claimed {
		if err := r.release(ctx, cluster); err != nil {
			kept = append(kept, cluster)
			errs = append(errs, fmt.Errorf("releasing the claim for %s: %w", cluster, err))
		}
	}
	return errors.Join(append(errs, r.noteClaimed(kept))...)
}

func (r *run) release(ctx context.Context, cluster string) error {
	if r.Provider.Claim.Release == nil {
		return nil
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitDeleteCluster)
	defer cancel()
	return catchPanic(func() error {
		return r.Provider.Claim.Release(ctx, types.NamespacedName{Namespace: r.Namespace, Name: cluster})
	})
}

// settleClaims ends a clean-up in which the namespace was deleted. It reports whether nothing is left to retry.
func (r *run) settleClaims(ctx context.Context) (notes []string, settled bool) {
	if len(r.claimed) > 0 && r.mayHaveStranded(ctx) {
		const format = "the claim for %s was not released, since stranded machines may still use it"
		note := fmt.Sprintf(format, strings.Join(r.claimed, ", "))
		// It leaves the journal, since `capsize clean` could not tell when those have gone.
		return []string{note}, r.noteClaimed(nil) == nil
	}
	if err := r.releaseClaims(ctx); err != nil {
		return []string{err.Error() + "; `capsize clean` tries again"}, false
	}
	return nil, true
}

func (r *run) mayHaveStranded(ctx context.Context) bool {
	if r.hung {
		return true
	}
	r.SampleInventory(ctx)
	// A cloud can go on listing for a while what it has deleted.
	ctx, cancel := r.Within(ctx, e2econfig.WaitNoLeak)
	defer cancel()
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		leaks, _ := check.Leftovers(nil, s.OwnResources(), s.Policy.AllowedLeftovers)
		return len(leaks) == 0
	})
	return err != nil
}

func (r *run) noteClaimed(clusters []string) error {
	r.claimed = clusters
	return r.Journal.Note(func(entries *journal.WorkloadEntries) { entries.Claimed = clusters })
}
