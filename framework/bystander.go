package framework

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// A bystander is the cluster that a provider's scenarios must leave alone.
type bystander struct {
	provider *Provider
	// claim is nil if all that the provider makes goes with the management cluster.
	claim *journal.Workload
}

// bystanderName is that of both the cluster and its namespace. No such name is part of another.
func (e *Environment) bystanderName(p *Provider) string {
	return fmt.Sprintf("%s%s%.2x", runner.BystanderPrefix, e.handle.RunID, sha256.Sum256([]byte(p.Name)))
}

func (e *Environment) createBystander(ctx context.Context, provider *Provider) error {
	prepared, err := e.prepare(provider)
	if err != nil {
		return err
	}
	name := e.bystanderName(provider)
	job := runner.Job{Provider: prepared, Token: name, Namespace: name, ClusterNames: []string{name}, NamespaceCreated: e.options.NamespaceCreated, Progress: e.options.Progress}
	if !e.options.disposable(provider) {
		if job.Journal, err = e.claim(provider, job); err != nil {
			return err
		}
	}
	e.bystanders = append(e.bystanders, bystander{provider: provider, claim: job.Journal})
	return e.engine.CreateBystander(ctx, job)
}

// removeBystander is for real machines, which would outlive the management cluster.
func (e *Environment) removeBystander(ctx context.Context, b bystander) error {
	if b.claim == nil {
		return nil
	}
	prepared, err := e.prepare(b.provider)
	var c runner.Cleanup
	if err == nil && e.alive.Err() == nil {
		c = e.engine.CleanUpAfter(ctx, prepared, b.claim, e.options.ForceCleanup, func(string) {})
		if notes := strings.Join(c.Notes, "; "); !c.Removed {
			err = fmt.Errorf("removing the bystander cluster %s: %s", e.bystanderName(b.provider), notes)
		} else if notes != "" {
			e.options.Progress(notes)
		}
	}
	return errors.Join(err, b.claim.Close(c.Complete))
}

// claim writes a job's namespace down, for `capsize clean`.
func (e *Environment) claim(p *Provider, job runner.Job) (*journal.Workload, error) {
	// A cluster that is deleted while it comes up can take as long to go as it would have to come.
	coming, _ := job.Provider.Intervals.Bound(job.Scenario.Name, e2econfig.WaitCluster)
	going, _ := job.Provider.Intervals.Bound(job.Scenario.Name, e2econfig.WaitDeleteCluster)
	if job.Scenario.Name == "" {
		going = max(going, coming)
	}
	return journal.OpenWorkload(journal.Dir(), journal.WorkloadEntries{ManagementCluster: e.site, Real: !p.builtin(),
		Profile: p.source, Namespace: job.Namespace, Token: job.Token, Clusters: job.ClusterNames, Bound: going})
}
