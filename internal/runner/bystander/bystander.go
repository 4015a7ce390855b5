// Package bystander keeps the unrelated cluster that a provider's scenarios must leave alone.
package bystander

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// Name is that of both a bystander and its namespace. No such name is part of another.
func Name(runID, provider string) string {
	return fmt.Sprintf("%s%s%.2x", runner.BystanderPrefix, runID, sha256.Sum256([]byte(provider)))
}

// A Cluster is one provider's bystander.
type Cluster struct {
	Name     string
	Env      *runner.Env
	Provider *runner.Provider
	// Journal is nil if all that the provider makes goes with the management cluster.
	Journal  *journal.Workload
	Progress func(string)
}

// Job describes the cluster to the runner.
func (c Cluster) Job() runner.Job {
	return runner.Job{
		Provider:     c.Provider,
		Token:        c.Name,
		Namespace:    c.Name,
		ClusterNames: []string{c.Name},
		Journal:      c.Journal,
		Progress:     discard,
	}
}

// Create makes the cluster, and does not wait for it. namespaceCreated, if set, prepares its namespace.
func (c Cluster) Create(ctx context.Context, namespaceCreated func(context.Context, string) error) error {
	job := c.Job()
	job.NamespaceCreated = namespaceCreated
	job.Progress = c.Progress
	return c.Env.CreateBystander(ctx, job)
}

// Delete deletes the cluster for the final leak scan, and leaves its namespace to CleanUp.
func (c Cluster) Delete(ctx context.Context) error {
	c.Progress("deleting the cluster " + c.Name + ", to learn which of the new objects are its own")
	if err := c.Env.DeleteBystander(ctx, c.Job()); err != nil {
		return fmt.Errorf("deleting the bystander cluster %s: %w", c.Name, err)
	}
	return nil
}

// CleanUp removes the cluster if it has real machines, which would outlive the management cluster.
func (c Cluster) CleanUp(ctx context.Context, force bool) error {
	if c.Journal == nil {
		return nil
	}
	outcome := c.Env.CleanUpAfter(ctx, c.Provider, c.Journal, force, discard)
	notes := strings.Join(outcome.Notes, "; ")
	var err error
	switch {
	case !outcome.Removed:
		err = fmt.Errorf("removing the bystander cluster %s: %s", c.Name, notes)
	case notes != "":
		c.Progress("the bystander cluster: " + notes)
	}
	return errors.Join(err, c.Journal.Close(outcome.Complete))
}

// Abandon leaves the cluster to `capsize clean`. It takes the place of CleanUp once the management cluster has died.
func (c Cluster) Abandon() error {
	if c.Journal == nil {
		return nil
	}
	return c.Journal.Close(false)
}

func discard(string) {}
