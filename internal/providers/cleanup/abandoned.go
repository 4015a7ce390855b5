package cleanup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

var errOrphaned = errors.New("a management cluster has gone before its clusters")

// A Cleaner removes what killed or stuck runs have left on existing management clusters.
type Cleaner struct {
	// Kubeconfig, if set, stands in for a file that has moved.
	Kubeconfig string
	// Force lets it strip finalizers, which orphans real machines.
	Force    bool
	Progress func(string)
}

// Run undoes the faults and removes the clusters in every journal whose run has gone.
func (c Cleaner) Run(ctx context.Context) error {
	workloads, listErr := journal.AbandonedWorkloads(journal.Dir())
	var scenarios, bystanders []int
	for i, workload := range workloads {
		if isBystander(workload.Entries()) {
			bystanders = append(bystanders, i)
		} else {
			scenarios = append(scenarios, i)
		}
	}

	errs := make([]error, len(workloads))
	// Bystanders come last, since they hold what the template has at cluster scope.
	for _, batch := range [][]int{scenarios, bystanders} {
		var cleaning sync.WaitGroup
		for _, i := range batch {
			cleaning.Go(func() { errs[i] = c.cleanAndClose(ctx, workloads[i]) })
		}
		cleaning.Wait()
	}
	return errors.Join(append(errs, listErr)...)
}

// isBystander goes by the namespace: a scenario's has the scenario's name before the token.
func isBystander(entries journal.WorkloadEntries) bool {
	return entries.Token == entries.Namespace
}

// cleanAndClose keeps the journal if another try might do better.
func (c Cleaner) cleanAndClose(ctx context.Context, workload *journal.Workload) error {
	entries := workload.Entries()
	err := c.clean(ctx, workload)
	// Nothing more can be done about what is orphaned than to say so once.
	done := err == nil || errors.Is(err, errOrphaned)
	if !done {
		const format = "the namespace %s on %s: %w\nit is written down in %s"
		err = fmt.Errorf(format, entries.Namespace, entries.Server, err, workload.Path())
	}
	return errors.Join(err, workload.Close(done))
}

func (c Cleaner) clean(ctx context.Context, workload *journal.Workload) error {
	entries := workload.Entries()
	progress := func(text string) { c.Progress(entries.Namespace + ": " + text) }

	env, err := c.connect(ctx, entries.ManagementCluster, progress)
	if err != nil {
		hasGone := entries.Ephemeral && ctx.Err() == nil
		if !hasGone {
			return err
		}
		clusters := strings.Join(entries.Clusters, ", ")
		if len(entries.Claimed) > 0 {
			const format = "%w: look in your cloud for the machines of %s, and then release what was claimed for %s"
			return fmt.Errorf(format, errOrphaned, clusters, strings.Join(entries.Claimed, ", "))
		}
		if entries.Real {
			return fmt.Errorf("%w: look in your cloud for the machines of %s", errOrphaned, clusters)
		}
		progress("it went with its management cluster")
		return nil
	}

	provider, err := profileOrEmpty(entries.Profile, progress).Prepare(profile.Overrides{}, env)
	if err != nil {
		return err
	}
	outcome := env.CleanUpAfter(ctx, provider, workload, c.Force, progress)
	if !outcome.Complete {
		return errors.New(strings.Join(outcome.Notes, "; "))
	}
	for _, note := range outcome.Notes {
		progress(note)
	}
	progress("removed")
	return nil
}

// connect reaches the very management cluster that a journal names, or fails.
func (c Cleaner) connect(
	ctx context.Context, wanted journal.ManagementCluster, progress func(string),
) (*runner.Env, error) {
	env, found, err := runner.Open(ctx, wanted.Kubeconfig, wanted.Context, progress)
	reached := err == nil && found.ID == wanted.ID
	if !reached && c.Kubeconfig != "" {
		env, found, err = runner.Open(ctx, c.Kubeconfig, "", progress)
	}
	if err != nil {
		return nil, err
	}
	if found.ID != wanted.ID {
		return nil, errors.New("the kubeconfig now leads to another cluster, which is left alone")
	}
	return env, nil
}

// profileOrEmpty can do without the profile, since only the undoing of a provider's own faults needs it.
func profileOrEmpty(source string, progress func(string)) *profile.Profile {
	p, err := profile.Load(source)
	if err == nil {
		return p
	}
	if source != "" {
		progress(err.Error())
	}
	return &profile.Profile{Name: "unnamed"}
}
