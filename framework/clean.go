package framework

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// Clean undoes the faults and removes the clusters that killed or stuck runs left on existing management
// clusters, as `capsize clean` does. It touches only what those runs wrote down. Of the options it reads
// ForceCleanup, Progress, and Kubeconfig, which stands in for a file that has moved.
func Clean(ctx context.Context, options Options) error {
	claims, err := journal.AbandonedWorkloads(journal.Dir())
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	errs := make([]error, len(claims))
	// Bystanders come last, since they hold what the template has at cluster scope.
	for _, bystanders := range []bool{false, true} {
		var cleaning sync.WaitGroup
		for i, claim := range claims {
			if h := claim.Entries(); (h.Token == h.Namespace) == bystanders {
				cleaning.Go(func() {
					err := options.reclaim(ctx, claim)
					// Nothing more can be done about what is stranded than to say so once.
					settled := err == nil || errors.Is(err, errStranded)
					if !settled {
						err = fmt.Errorf("the namespace %s on %s: %w\nit is written down in %s", h.Namespace, h.Server, err, claim.Path())
					}
					errs[i] = errors.Join(err, claim.Close(settled))
				})
			}
		}
		cleaning.Wait()
	}
	return errors.Join(append(errs, err)...)
}

var errStranded = errors.New("a management cluster has gone before its clusters")

func (o Options) reclaim(ctx context.Context, claim *journal.Workload) error {
	h := claim.Entries()
	progress := func(text string) { o.Progress(h.Namespace + ": " + text) }
	env, site, err := runner.Open(ctx, h.Kubeconfig, h.Context, progress)
	if o.Kubeconfig != "" && (err != nil || site.ID != h.ID) {
		env, site, err = runner.Open(ctx, o.Kubeconfig, "", progress)
	}
	if err == nil && site.ID != h.ID {
		err = errors.New("the kubeconfig now leads to another cluster, which is left alone")
	}
	if err != nil && h.Ephemeral && ctx.Err() == nil {
		if h.Real {
			return fmt.Errorf("%w: look in your cloud for the machines of %s", errStranded, strings.Join(h.Clusters, ", "))
		}
		progress("it went with its management cluster")
		return nil
	}
	if err != nil {
		return err
	}
	provider := &Provider{Name: "unnamed"}
	// Only the undoing of a provider's own faults needs its profile.
	if loaded, err := LoadProvider(h.Profile); err == nil {
		provider = loaded
	} else if h.Profile != "" {
		progress(err.Error())
	}
	prepared, err := provider.prepare(Config{}, env)
	if err != nil {
		return err
	}
	c := env.CleanUpAfter(ctx, prepared, claim, o.ForceCleanup, progress)
	if !c.Complete {
		return errors.New(strings.Join(c.Notes, "; "))
	}
	for _, note := range append(c.Notes, "removed") {
		progress(note)
	}
	return nil
}
